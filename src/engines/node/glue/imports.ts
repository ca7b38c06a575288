// Emscripten writes part of its runtime in JavaScript, where a debugger has no name to break on. While one is attached,
// those imports go through thunks. docs/emscripten.md says what each is for.
import { ByteWriter } from '../../../../writer/bytes.js';
import { isTraced } from '../../../jit/native.js';
import { WasmModule } from '../../../read/wasm/module.js';
import { SECTION } from '../../../read/wasm/sections.js';
import { initialTable } from '../../../read/wasm/table.js';
import type { FunctionType } from '../../../read/wasm/types.js';
import { writeSized } from '../../../wasm/edit-module.js';
import { compileDebuggable, instantiateDebuggable } from '../compile.js';
import { withEagerHints } from '../flags.js';
import { calleeNamer, noteExports } from './linked-callees.js';
import { ABORTED, type Thunk, TYPE_CODES, thunkModule } from './thunks.js';

type Call = (...args: unknown[]) => unknown;

/** Taken before the hooks replace them. */
const { Module, Instance, Table } = globalThis.WebAssembly ?? {};

const SIGNATURES = 'redwarf.glue';
const WRAPPER = /^invoke_[vijfdp]+$/;
/** `catch throw`, `catch rethrow` and `catch catch` break on these names. */
const EXCEPTIONS = ['__cxa_throw', '__cxa_rethrow', '__cxa_begin_catch'];
const ABORTS = ['__assert_fail', '_abort_js', 'abort'];

/** What the section `SIGNATURES` holds. A module that is linked at run time has `slots`. */
interface Glue {
  signatures: [string, FunctionType][];
  slots?: [number, string][];
}

const isRuntime = (name: string): boolean => WRAPPER.test(name) || EXCEPTIONS.includes(name) || ABORTS.includes(name);

/** `bytes`, with the types of the imports that may get a thunk. A section takes them to workers too. */
export function withSignatures(bytes: Uint8Array<ArrayBuffer>, module: WasmModule): Uint8Array<ArrayBuffer> {
  const isLinked = module.custom('dylink.0') !== undefined;
  const signatures = module.imports
    .filter(({ module: from, kind, name }) => from === 'env' && kind === 'function' && (isLinked || isRuntime(name)))
    .map(({ name, index }): [string, FunctionType] => [name, module.signature(index)])
    .filter(([, { params, results }]) => [...params, ...results].every((type) => type in TYPE_CODES));
  // A name can be imported twice, with two types.
  const unique = signatures.filter(([name]) => signatures.filter(([other]) => other === name).length === 1);
  if ((unique.length === 0 && !isLinked) || !isTraced()) return bytes;
  const glue: Glue = { signatures: unique };
  if (isLinked) glue.slots = Array.from(initialTable(module, 0), ([slot, index]) => [slot, module.functionName(index)]);
  const contents = writeSized(new ByteWriter(), Buffer.from(SIGNATURES)).bytes(Buffer.from(JSON.stringify(glue)));
  return Buffer.concat([bytes, writeSized(new ByteWriter().u8(SECTION.custom), contents.view()).view()]);
}

/** The dynamic linker marks a main module's stubs, and gives those of a side module no name. */
const isStub = (value: Call): boolean => 'stub' in value || value.name === '';

function thunkFor(name: string, type: FunctionType, value: unknown, isLinked: boolean): Thunk | undefined {
  if (typeof value !== 'function' || Function.prototype.toString.call(value).includes('[native code]'))
    return undefined;
  if (isRuntime(name))
    return { ...type, name, forwards: WRAPPER.test(name) ? (isLinked ? 'linked index' : 'index') : undefined };
  return isStub(value as Call) ? { ...type, name: `stub for ${name}`, forwards: 'name' } : undefined;
}

/** The stop comes after the runtime's message, as SIGABRT does, while the guest's frames are still on the stack. */
function stoppingAfter(abort: Call, trap: () => void): Call {
  return (...args) => {
    try {
      return abort(...args);
    } catch (error) {
      try {
        // With Wasm's own exceptions, the runtime ends in a trap that has stopped the debugger already.
        if ((error as Error | undefined)?.message !== 'unreachable') trap();
      } catch {
        // The application gets its own error, not that of the trap.
      }
      throw error;
    }
  };
}

function instantiateThunks(thunks: Thunk[], targets: Call[], namer: (index: number) => bigint): WebAssembly.Exports {
  const module = new WasmModule(thunkModule(thunks));
  const construct = (bytes: Uint8Array<ArrayBuffer>): WebAssembly.Module => new Module(withEagerHints(bytes, module));
  const { compiled } = compileDebuggable(module, { options: {}, manyInstances: false, construct });
  const trap = (): unknown => (exports[ABORTED] as Call)();
  const host = targets.map((target, at) => (ABORTS.includes(thunks[at].name) ? stoppingAfter(target, trap) : target));
  const imports = { host: [...host, namer] } as unknown as WebAssembly.Imports;
  const { exports } = instantiateDebuggable(compiled, () => new Instance(compiled, imports)).result;
  return exports;
}

/** A view of `object` in which some properties have other values. */
function overlaid(object: object, values: Map<string | symbol, unknown>): object {
  return new Proxy({}, { get: (_, key) => values.get(key) ?? Reflect.get(object, key) });
}

/** Call it for each new instance. */
export function noteInstance(compiled: WebAssembly.Module, instance: WebAssembly.Instance): void {
  if (Module.customSections(compiled, SIGNATURES).length > 0) noteExports(instance);
}

/** The imports to instantiate `compiled` with, in place of `imports`. */
export function withThunks(compiled: WebAssembly.Module, imports: unknown): unknown {
  const [section] = Module.customSections(compiled, SIGNATURES);
  const env = section && (imports as WebAssembly.Imports | undefined)?.env;
  if (!env) return imports;
  const { signatures, slots } = JSON.parse(Buffer.from(section).toString()) as Glue;
  const namer = slots && env.__indirect_function_table instanceof Table ? calleeNamer(env, slots) : undefined;
  const chosen = signatures.flatMap(([name, type]) => {
    const target = env[name] as Call;
    const thunk = thunkFor(name, type, target, namer !== undefined);
    return thunk ? [{ name, thunk, target }] : [];
  });
  if (chosen.length === 0) return imports;
  const exports = instantiateThunks(
    chosen.map(({ thunk }) => thunk),
    chosen.map(({ target }) => target),
    namer ?? (() => 0n),
  );
  const thunked = overlaid(env, new Map(chosen.map(({ name, thunk }) => [name, exports[thunk.name]])));
  return overlaid(imports as object, new Map([['env', thunked]]));
}
