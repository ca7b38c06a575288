// Replaces the WebAssembly API's ways to compile and instantiate. Whatever is not a valid module, and whatever we
// fail on, goes to the original function, so that the application sees the same results and the same errors.
import * as timers from 'node:timers/promises';
import { isAnyArrayBuffer, isPromise } from 'node:util/types';
import { isMainThread } from 'node:worker_threads';
import { sweepImages } from '../../jit/register.js';
import type { SessionSettings } from '../shared/session-link.js';
import { compileForApplication, say } from './application-module.js';
import { instantiateDebuggable } from './compile.js';
import { type Realm, watchContexts } from './contexts.js';
import { configureApplication, withHintsHidden } from './flags.js';
import { noteInstance, withThunks } from './glue/imports.js';
import { layout, UNCHECKED_V8 } from './layout.js';
import { watchModuleFiles } from './module-files.js';
import { requireSupportedSystem } from './v8.js';

type Call = (...args: unknown[]) => unknown;
type Constructor = new (...args: unknown[]) => object;
type Api = Record<string, Call & Constructor>;

/** Taken now, as an application's tests may put fake timers in its place. */
const { setImmediate: nextTask } = timers;
const EMPTY_MODULE = Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0);

/** Each copy of the API that has our hooks. A sandbox may be lent the main one. */
const hooked = new WeakSet<object>();
let hasFailed = false;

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

/** What the originals get in place of `source`. */
function hideHints(source: unknown): unknown {
  try {
    return withHintsHidden(bytesOf(source) as Uint8Array) ?? source;
  } catch {
    return source;
  }
}

function succeeds(work: () => unknown): boolean {
  try {
    return Boolean(work());
  } catch {
    return false;
  }
}

/** Calls `construct` exactly once, whatever goes wrong around it: a start function has effects. */
function watchInstance<T>(compiled: unknown, given: unknown, construct: (imports: unknown) => T): T {
  if (!succeeds(() => WebAssembly.Module.customSections(compiled as WebAssembly.Module, ''))) return construct(given);
  const imports = attempt(() => withThunks(compiled as WebAssembly.Module, given)) ?? given;
  let outcome: { result: T } | { error: unknown } | undefined;
  const once = (): void => {
    try {
      outcome ??= { result: construct(imports) };
    } catch (error) {
      outcome = { error };
    }
  };
  const watched = attempt(() => instantiateDebuggable(compiled as WebAssembly.Module, once));
  once();
  if (!outcome || 'error' in outcome) throw outcome?.error;
  const adopt = (instance: unknown): unknown => {
    attempt(() => watched?.adopt(instance as WebAssembly.Instance));
    attempt(() => noteInstance(compiled as WebAssembly.Module, instance as WebAssembly.Instance));
    return instance;
  };
  return (isPromise(outcome.result) ? outcome.result.then(adopt) : adopt(outcome.result)) as T;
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

/** Proxies keep the originals' names, static members and prototypes. */
function hookRealm(realm: Realm, session?: SessionSettings): void {
  const api = realm.WebAssembly as unknown as Api;
  if (!api?.Module || hooked.has(api)) return;
  hooked.add(api);
  const { Module, Instance, compile, instantiate, compileStreaming, instantiateStreaming, validate } = api;
  const { Promise: OwnPromise, Object: OwnObject } = realm;

  function tryCompile(source: unknown, options: unknown, type: Constructor = Module): WebAssembly.Module | undefined {
    // A context can be forbidden to compile.
    if (!succeeds(() => validate(source, options) && new Module(EMPTY_MODULE))) return undefined;
    const construct = (bytes: Uint8Array): WebAssembly.Module => Reflect.construct(Module, [bytes, options], type);
    const compiled = attempt(() => compileForApplication(bytesOf(source) as Uint8Array, construct, session));
    if (compiled) collected.register(compiled, undefined);
    return compiled;
  }

  /** As with the original, imports are read and the start function runs in a later task. */
  async function instantiateLater(module: WebAssembly.Module, imports: unknown): Promise<object> {
    await nextTask();
    const instance = await watchInstance(module, imports, (linked) => instantiate(module, linked));
    return Object.assign(new OwnObject(), { module, instance });
  }

  async function tryCompileStreaming(response: unknown, options: unknown): Promise<WebAssembly.Module | undefined> {
    const module = tryCompile(await peekBody(response as Response), options);
    // The original judges the response, and uses its body up.
    if (module) await compileStreaming(response, options);
    return module;
  }

  const functions: Record<string, Call> = {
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
        : watchInstance(source, imports, (linked) => instantiate(source, linked, options));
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

  const constructors: Record<string, (args: unknown[], type: Constructor) => object> = {
    Module([given, options], type) {
      const source = hideHints(given);
      return tryCompile(source, options, type) ?? Reflect.construct(Module, [source, options], type);
    },
    Instance: ([module, imports], type) =>
      watchInstance(module, imports, (linked) => Reflect.construct(Instance, [module, linked], type)),
  };

  for (const [name, call] of Object.entries(functions)) {
    api[name] &&= new Proxy(api[name], { apply: (_original, _this, args) => OwnPromise.resolve(call(...args)) });
  }
  for (const [name, construct] of Object.entries(constructors)) {
    api[name] = new Proxy(api[name], { construct: (_original, args, type) => construct(args, type as Constructor) });
    api[name].prototype.constructor = api[name];
  }
}

/** `session` is given under `redwarf debug`. Only the first call counts. */
export function installHooks(session?: SessionSettings): void {
  // Under `--jitless` there is none.
  if (!globalThis.WebAssembly || hooked.has(WebAssembly)) return;
  attempt(() => {
    requireSupportedSystem();
    sweepImages();
    configureApplication();
    if (!layout && isMainThread) say(UNCHECKED_V8);
    hookRealm(globalThis, session);
    watchContexts((realm) => attempt(() => hookRealm(realm, session)));
    watchModuleFiles();
  });
}
