import { InputError } from '../../read/errors.js';
import type { Export, WasmModule } from '../../read/wasm/module.js';
import { SECTION } from '../../read/wasm/sections.js';
import { wasiMemory } from './imports.js';
import { findExport } from './placement.js';

/** How a module is run, once its start function has returned. */
export interface EntryPoint {
  /** In order. Their parameters are zeros, unless `takesArgv`. */
  calls: Export[];
  /** The call whose result is the exit code. */
  main?: Export;
  /** `main` gets `argc` and `argv`, in pages that are added to the memory. */
  takesArgv: boolean;
  /** What the user should know before the program runs. */
  warning?: string;
}

const NOT_A_PROGRAM =
  'the module exports neither _start nor main. Debug a library in its application: ' +
  'gdb --args node --import redwarf/register app.js';
export const NO_ARGUMENTS = 'main gets no arguments, for want of an exported 32-bit memory that can grow';

export function entryPoint(module: WasmModule): EntryPoint {
  const first = (...names: string[]): Export | undefined =>
    names.map((name) => findExport(module, 'function', name)).find(Boolean);
  const main = first('_start', 'main', '__main_argc_argv', '__main_void');
  if (!main && !first('_initialize') && !module.open(SECTION.start)) throw new InputError(NOT_A_PROGRAM);
  // `_start` runs the constructors and destructors itself.
  const isBare = main !== undefined && main.name !== '_start';
  const calls = [
    module.custom('dylink.0') && first('__wasm_apply_data_relocs'),
    isBare && first('_initialize', '__wasm_call_ctors'),
    main ?? first('_initialize'),
    isBare && first('__wasm_call_dtors'),
  ].flatMap((call) => call || []);

  const params = isBare ? module.signature(main.index).params : [];
  const memory = module.memories[wasiMemory(module)];
  const takesArgv = params.join() === 'i32,i32' && memory !== undefined && !memory.is64 && memory.max !== memory.min;
  const entry: EntryPoint = { calls, main, takesArgv };
  if (params.length === 2 && !takesArgv) entry.warning = NO_ARGUMENTS;
  if (!main && first('_initialize')) entry.warning = `only _initialize will run: ${NOT_A_PROGRAM}`;
  return entry;
}

/** The entry point, for a launcher: it throws or warns before any debugger starts. */
export function checkedEntryPoint(module: WasmModule): EntryPoint {
  const entry = entryPoint(module);
  if (entry.warning) console.error(`redwarf: ${entry.warning}`);
  return entry;
}
