// Replaces the WebAssembly API's ways to compile and instantiate. Whatever the bridge does not instrument goes to the
// original functions, so that the application sees the same results and the same errors.
import { ADDED, IMPORT_MODULE } from '../../../names.js';
import { instrumentLater, instrumentNow, newAgent } from './client.js';
import { addAgent, guarded, watchIfTable } from './guards.js';

type Call = (...args: unknown[]) => unknown;
type Constructor = new (...args: unknown[]) => object;
type Api = Record<string, Call & Constructor>;
type Instance = WebAssembly.Instance;

const api = WebAssembly as unknown as Api;
const { Module, Instance, compile, instantiate, compileStreaming, instantiateStreaming } = api;
const { imports: importsOf, exports: exportsOf, customSections } = WebAssembly.Module;

/** Code that tests for a feature compiles a module of a few bytes. */
const PROBE_SIZE = 128;
const TWO_MEMORIES = Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 5, 5, 2, 0, 0, 0, 0);
const store = WebAssembly.validate(TWO_MEMORIES) ? 'memory' : 'companion';

const isAdded = (name: string): boolean => Object.values<string>(ADDED).includes(name);

/** It may have been compiled in another worker. */
const isInstrumented = (module: unknown): module is WebAssembly.Module =>
  module instanceof Module && exportsOf(module).some(({ name }) => name === ADDED.poll);

/** The application may change its bytes as soon as the call returns. */
function copyOf(source: unknown): Uint8Array<ArrayBuffer> | undefined {
  const view = ArrayBuffer.isView(source) && new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  const bytes = view || (source instanceof ArrayBuffer && new Uint8Array(source));
  return bytes && bytes.length >= PROBE_SIZE ? bytes.slice() : undefined;
}

async function compileLater(source: unknown, options: unknown): Promise<unknown> {
  const bytes = copyOf(source);
  return compile(bytes ? ((await instrumentLater(bytes, store)) ?? bytes) : source, options);
}

async function compileResponse(source: unknown, options: unknown): Promise<unknown> {
  const response = await source;
  const isWasm =
    response instanceof Response && response.ok && response.headers.get('content-type') === 'application/wasm';
  const instrumented = isWasm && (await instrumentLater(new Uint8Array(await response.clone().arrayBuffer()), store));
  return instrumented ? compile(instrumented, options) : compileStreaming(response, options);
}

/** The imports for an instrumented module, and what makes its instance look like the original's. */
function linked(module: WebAssembly.Module, given: unknown): { imports: object; adopt(instance: unknown): Instance } {
  const [companion] = customSections(module, ADDED.store);
  const agent = newAgent(companion && new Module(companion));
  const own = given as WebAssembly.Imports | undefined;
  return {
    imports: new Proxy({}, { get: (_, name: string) => (name === IMPORT_MODULE ? agent.imports : own?.[name]) }),
    adopt(created) {
      const instance = created as Instance;
      for (const { module: from, name, kind } of importsOf(module))
        if (kind === 'table') watchIfTable(own?.[from][name]);
      const shown = Object.create(null);
      for (const [name, value] of Object.entries(instance.exports)) if (!isAdded(name)) shown[name] = guarded(value);
      agent.adopt(instance);
      addAgent(agent);
      return Object.defineProperty(instance, 'exports', { value: Object.freeze(shown) });
    },
  };
}

async function instantiateModule(module: unknown, given: unknown): Promise<unknown> {
  if (!isInstrumented(module)) return instantiate(module, given);
  const { imports, adopt } = linked(module, given);
  return adopt(await instantiate(module, imports));
}

async function withInstance(compiling: Promise<unknown>, imports: unknown): Promise<object> {
  const module = await compiling;
  return { module, instance: await instantiateModule(module, imports) };
}

const FUNCTIONS: Record<string, Call> = {
  compile: compileLater,
  compileStreaming: compileResponse,
  instantiate: (source, imports, options) =>
    source instanceof Module
      ? instantiateModule(source, imports)
      : withInstance(compileLater(source, options), imports),
  instantiateStreaming: (source, imports, options) =>
    imports !== undefined && Object(imports) !== imports
      ? instantiateStreaming(source, imports, options)
      : withInstance(compileResponse(source, options), imports),
};

const CONSTRUCTORS: Record<string, (args: unknown[], type: Constructor) => object> = {
  Module([source, options], type) {
    const bytes = copyOf(source);
    return Reflect.construct(Module, [(bytes && instrumentNow(bytes, store)) ?? source, options], type);
  },
  Instance([module, given], type) {
    if (!isInstrumented(module)) return Reflect.construct(Instance, [module, given], type);
    const { imports, adopt } = linked(module, given);
    return adopt(Reflect.construct(Instance, [module, imports], type));
  },
};

/** Proxies keep the originals' names, static members and prototypes. */
export function hookWebAssembly(): void {
  WebAssembly.Module.imports = (module) => importsOf(module).filter((item) => item.module !== IMPORT_MODULE);
  WebAssembly.Module.exports = (module) => exportsOf(module).filter(({ name }) => !isAdded(name));
  for (const [name, call] of Object.entries(FUNCTIONS))
    api[name] = new Proxy(api[name], { apply: (_original, _this, args) => call(...args) });
  for (const [name, construct] of Object.entries(CONSTRUCTORS)) {
    api[name] = new Proxy(api[name], { construct: (_original, args, type) => construct(args, type as Constructor) });
    api[name].prototype.constructor = api[name];
  }
}
