import { artifactError, type ElfFile, type ElfSection, STT } from '../../native/elf.js';

/** A piece of `.text` that has a symbol. */
export interface Routine {
  name: string;
  address: number;
  size: number;
}

export interface WasmRoutine extends Routine {
  /** The function's index, imports counted. */
  index: number;
  /** From the name section, as Wasmtime cleaned it up. */
  sourceName?: string;
}

export interface Routines {
  /** By the core module's index. Those after the file's own are adapters that Wasmtime wrote for a component. */
  functions: Map<number, WasmRoutine[]>;
  trampolines: Routine[];
}

const WASM_FUNCTION = /^wasm\[(\d+)\]::function\[(\d+)\](?:::(.*))?$/s;

export function readRoutines(elf: ElfFile, text: ElfSection): Routines {
  const symbols = elf.symbols.filter(({ type, section, size }) => type === STT.func && section === text.index && size);
  if (symbols.length === 0 && text.size > 0) {
    throw artifactError('it has no symbols: compile it again without -D symbols=n, and do not strip it');
  }
  const routines: Routines = { functions: new Map(), trampolines: [] };
  for (const { name, value: address, size } of symbols) {
    if (address + size > text.size) throw artifactError(`the symbol ${name} lies outside .text`);
    const match = WASM_FUNCTION.exec(name);
    if (!match) {
      routines.trampolines.push({ name, address, size });
      continue;
    }
    const siblings = routines.functions.get(Number(match[1])) ?? [];
    siblings.push({ name, address, size, index: Number(match[2]), sourceName: match[3] });
    routines.functions.set(Number(match[1]), siblings);
  }
  return routines;
}
