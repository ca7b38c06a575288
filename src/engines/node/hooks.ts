// Replaces the WebAssembly API's ways to compile and instantiate. Whatever is not a valid module, and whatever we
// fail on, goes to the original function, so that the application sees the same results and the same errors.
import { writeSync } from 'node:fs';
import { isAnyArrayBuffer } from 'node:util/types';
import { isMainThread } from 'node:worker_threads';
import { sweepImages } from '../../jit/register.js';
import { WasmModule } from '../../read/wasm/module.js';
import { fileResolver } from '../../system/file-resolver.js';
import { compileDebuggable, instantiateDebuggable } from './compile.js';
import { layout, UNCHECKED_V8 } from './layout.js';
import { configureV8, requireSupportedSystem } from './v8.js';

type Call = (...args: unknown[]) => unknown;
type Constructor = new (...args: unknown[]) => object;

const api = WebAssembly as unknown as Record<string, Call & Constructor>;
const { Module, Instance, compile, instantiate, compileStreaming, instantiateStreaming, validate } = api;

let hasFailed = false;

const say = (message: string): unknown => writeSync(2, `redwarf: ${message}\n`);

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (!hasFailed) say(`some WebAssembly runs without debug information: ${(error as Error).message}`);
    hasFailed = true;
    return undefined;
  }
}

/** V8 frees a module's code some time after the last object that uses it. */
const collected = new FinalizationRegistry(() => attempt(sweepImages));

function bytesOf(source: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  return isAnyArrayBuffer(source) ? new Uint8Array(source) : undefined;
}

/** Node's own HTTP parser and module lexer are Wasm, but no part of the application. */
function isCalledByNode(): boolean {
  const trace: { stack?: string } = {};
  Error.captureStackTrace(trace);
  const frames = String(trace.stack).split('\n').slice(1);
  return frames.find((frame) => !frame.includes(import.meta.url))?.includes('node:internal/deps/') ?? false;
}

function tryCompile(source: unknown, options: unknown, type: Constructor = Module): WebAssembly.Module | undefined {
  const isValid = (): boolean => {
    try {
      return validate(source, options) === true;
    } catch {
      return false;
    }
  };
  if (isCalledByNode() || !isValid()) return undefined;
  return attempt(() => {
    const { compiled, notes } = compileDebuggable(new WasmModule(bytesOf(source) as Uint8Array), {
      options: { resolve: fileResolver({}) },
      manyInstances: true,
      construct: (bytes) => Reflect.construct(Module, [bytes, options], type),
    });
    notes.forEach(say);
    collected.register(compiled, undefined);
    return compiled;
  });
}

/** Calls `construct` exactly once, whatever goes wrong around it: a start function has effects. */
function watchInstance<T>(compiled: unknown, construct: () => T): T {
  if (!(compiled instanceof Module)) return construct();
  let outcome: { result: T } | { error: unknown } | undefined;
  const once = (): void => {
    try {
      outcome ??= { result: construct() };
    } catch (error) {
      outcome = { error };
    }
  };
  const watched = attempt(() => instantiateDebuggable(compiled, once));
  once();
  if (!outcome || 'error' in outcome) throw outcome?.error;
  const adopt = (instance: unknown): unknown => {
    attempt(() => watched?.adopt(instance as WebAssembly.Instance));
    return instance;
  };
  return (outcome.result instanceof Promise ? outcome.result.then(adopt) : adopt(outcome.result)) as T;
}

/** As with the original, imports are read and the start function runs only after the caller has returned. */
async function instantiateLater(module: WebAssembly.Module, imports: unknown): Promise<object> {
  await undefined;
  return { module, instance: await watchInstance(module, () => instantiate(module, imports)) };
}

/** Gives the compiled module, or else something with which to call the original. */
async function tryCompileStreaming(source: unknown, options: unknown): Promise<unknown> {
  const response = await source;
  const isWasmResponse =
    response instanceof Response &&
    response.ok &&
    !response.bodyUsed &&
    response.headers.get('content-type') === 'application/wasm';
  if (!isWasmResponse) return response;
  const spare = response.clone();
  return tryCompile(await response.arrayBuffer(), options) ?? spare;
}

const FUNCTIONS: Record<string, Call> = {
  compile(source, options) {
    const module = tryCompile(source, options);
    return module ? Promise.resolve(module) : compile(source, options);
  },
  instantiate(source, imports, options) {
    const module = tryCompile(source, options);
    return module
      ? instantiateLater(module, imports)
      : watchInstance(source, () => instantiate(source, imports, options));
  },
  async compileStreaming(source, options) {
    const module = await tryCompileStreaming(source, options);
    return module instanceof Module ? module : compileStreaming(module, options);
  },
  async instantiateStreaming(source, imports, options) {
    const module = await tryCompileStreaming(source, options);
    return module instanceof Module
      ? instantiateLater(module, imports)
      : instantiateStreaming(module, imports, options);
  },
};

const CONSTRUCTORS: Record<string, (args: unknown[], type: Constructor) => object> = {
  Module: (args, type) => tryCompile(args[0], args[1], type) ?? Reflect.construct(Module, args, type),
  Instance: (args, type) => watchInstance(args[0], () => Reflect.construct(Instance, args, type)),
};

/** Proxies keep the originals' names, static members and prototypes. */
export function installHooks(): void {
  attempt(() => {
    requireSupportedSystem();
    sweepImages();
    configureV8();
    if (!layout && isMainThread) say(UNCHECKED_V8);
    for (const [name, call] of Object.entries(FUNCTIONS)) {
      api[name] &&= new Proxy(api[name], { apply: (_original, _this, args) => call(...args) });
    }
    for (const [name, construct] of Object.entries(CONSTRUCTORS)) {
      api[name] = new Proxy(api[name], { construct: (_original, args, type) => construct(args, type as Constructor) });
      api[name].prototype.constructor = api[name];
    }
  });
}
