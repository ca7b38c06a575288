// Replaces the WebAssembly API's ways to compile and instantiate. Whatever is not a valid module, and whatever we
// fail on, goes to the original function, so that the application sees the same results and the same errors.
import { writeSync } from 'node:fs';
import * as timers from 'node:timers/promises';
import { isAnyArrayBuffer } from 'node:util/types';
import { isMainThread } from 'node:worker_threads';
import { isTraced } from '../../jit/native.js';
import { sweepImages } from '../../jit/register.js';
import { WasmModule } from '../../read/wasm/module.js';
import { fileResolver } from '../../system/file-resolver.js';
import { compileDebuggable, instantiateDebuggable } from './compile.js';
import { configureApplication, withEagerHints, withHintsHidden } from './flags.js';
import { layout, UNCHECKED_V8 } from './layout.js';
import { requireSupportedSystem } from './v8.js';

type Call = (...args: unknown[]) => unknown;
type Constructor = new (...args: unknown[]) => object;

/** Under `--jitless` there is none. */
const api = (globalThis.WebAssembly ?? {}) as unknown as Record<string, Call & Constructor>;
const { Module, Instance, compile, instantiate, compileStreaming, instantiateStreaming, validate } = api;
/** Taken now, as an application's tests may put fake timers in its place. */
const { setImmediate: nextTask } = timers;

/** Enough frames to get past our own. */
const CALLER_DEPTH = 10;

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
  const saved = Object.getOwnPropertyDescriptors(Error);
  const trace: { stack?: NodeJS.CallSite[] } = {};
  // The application's own formatter must not see this trace.
  Object.defineProperties(Error, {
    prepareStackTrace: { value: (_error: Error, frames: unknown) => frames, configurable: true },
    stackTraceLimit: { value: CALLER_DEPTH },
  });
  Error.captureStackTrace(trace);
  const files = trace.stack?.map((frame) => frame.getFileName());
  if (!saved.prepareStackTrace) Reflect.deleteProperty(Error, 'prepareStackTrace');
  Object.defineProperties(Error, saved);
  return files?.find((file) => file !== import.meta.url)?.startsWith('node:internal/deps/') ?? false;
}

/** What the originals get in place of `source`. */
function hideHints(source: unknown): unknown {
  try {
    return withHintsHidden(bytesOf(source) as Uint8Array) ?? source;
  } catch {
    return source;
  }
}

function isValid(source: unknown, options: unknown): boolean {
  try {
    return validate(source, options) === true;
  } catch {
    return false;
  }
}

function tryCompile(source: unknown, options: unknown, type: Constructor = Module): WebAssembly.Module | undefined {
  return attempt(() => {
    if (!isValid(source, options) || isCalledByNode()) return undefined;
    const module = new WasmModule(bytesOf(source) as Uint8Array);
    const { compiled, notes, warnings } = compileDebuggable(module, {
      options: { resolve: fileResolver({}) },
      manyInstances: true,
      construct: (bytes) => Reflect.construct(Module, [withEagerHints(bytes, module), options], type),
    });
    const messages = [...warnings, ...notes];
    if (messages.length > 0 && (isTraced() || process.env.REDWARF_PERF)) messages.forEach(say);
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

/** As with the original, imports are read and the start function runs in a later task. */
async function instantiateLater(module: WebAssembly.Module, imports: unknown): Promise<object> {
  await nextTask();
  return { module, instance: await watchInstance(module, () => instantiate(module, imports)) };
}

/** The body of a response that looks like a module, read from a copy. */
async function peekBody(response: Response): Promise<ArrayBuffer | undefined> {
  try {
    const isWasm = response.ok && response.headers.get('content-type') === 'application/wasm';
    return isWasm ? await response.clone().arrayBuffer() : undefined;
  } catch {
    return undefined;
  }
}

async function tryCompileStreaming(response: unknown, options: unknown): Promise<WebAssembly.Module | undefined> {
  const module = tryCompile(await peekBody(response as Response), options);
  // The original judges the response, and uses its body up.
  if (module) await compileStreaming(response, options);
  return module;
}

const FUNCTIONS: Record<string, Call> = {
  compile(given, options) {
    const source = hideHints(given);
    const module = tryCompile(source, options);
    return module ? nextTask(module) : compile(source, options);
  },
  instantiate(given, imports, options) {
    const source = hideHints(given);
    const module = tryCompile(source, options);
    return module
      ? instantiateLater(module, imports)
      : watchInstance(source, () => instantiate(source, imports, options));
  },
  async compileStreaming(source, options) {
    const response = await source;
    return (await tryCompileStreaming(response, options)) ?? compileStreaming(response, options);
  },
  async instantiateStreaming(source, imports, options) {
    // The original refuses such imports before it looks at the source.
    if (imports !== undefined && Object(imports) !== imports) return instantiateStreaming(source, imports, options);
    const response = await source;
    const module = await tryCompileStreaming(response, options);
    return module ? instantiateLater(module, imports) : instantiateStreaming(response, imports, options);
  },
};

const CONSTRUCTORS: Record<string, (args: unknown[], type: Constructor) => object> = {
  Module([given, options], type) {
    const source = hideHints(given);
    return tryCompile(source, options, type) ?? Reflect.construct(Module, [source, options], type);
  },
  Instance: (args, type) => watchInstance(args[0], () => Reflect.construct(Instance, args, type)),
};

/** Proxies keep the originals' names, static members and prototypes. */
export function installHooks(): void {
  if (!Module) return;
  attempt(() => {
    requireSupportedSystem();
    sweepImages();
    configureApplication();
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
