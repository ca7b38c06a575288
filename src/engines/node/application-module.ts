// Decides whether a module that an application compiles is debugged, and with which files.
import { writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { describeModule } from '../../../transform/describe.js';
import { isTraced } from '../../jit/native.js';
import { WasmModule } from '../../read/wasm/module.js';
import { ConsultedFiles } from '../../system/consulted-files.js';
import { fileResolver } from '../../system/file-resolver.js';
import { lateProgress } from '../../system/progress.js';
import { debugHint } from '../shared/debug-hint.js';
import { arrive, formForAttaching, hasArrived, type SessionSettings } from '../shared/session-link.js';
import { type CompileRequest, compileDebuggable } from './compile.js';
import { eagerHints } from './flags.js';
import { withSignatures } from './glue/imports.js';
import { findModuleFile } from './module-files.js';

/** Enough frames to get past our own. */
const CALLER_DEPTH = 16;
const OWN_FOLDER = new URL('.', import.meta.url).href;
/** Code that tests for a feature compiles a module of a few bytes. */
const PROBE_SIZE = 128;
const DEPENDENCY = /\/node_modules\//;

export const say = (message: string): unknown => writeSync(2, `redwarf: ${message}\n`);

const said = new Set<string>();

/** The scripts on the stack, innermost first, without ours. */
function callers(): string[] {
  const saved = Object.getOwnPropertyDescriptors(Error);
  const trace: { stack?: NodeJS.CallSite[] } = {};
  // The application's own formatter must not see this trace.
  Object.defineProperties(Error, {
    prepareStackTrace: { value: (_error: Error, frames: unknown) => frames, configurable: true },
    stackTraceLimit: { value: CALLER_DEPTH },
  });
  Error.captureStackTrace(trace);
  const files = trace.stack?.flatMap((frame) => frame.getFileName() ?? []) ?? [];
  if (!saved.prepareStackTrace) Reflect.deleteProperty(Error, 'prepareStackTrace');
  Object.defineProperties(Error, saved);
  return files.filter((file) => !file.startsWith(OWN_FOLDER));
}

/** Gives nothing for a module that is left to V8 as it is. */
export function compileForApplication(
  bytes: Uint8Array,
  construct: CompileRequest['construct'],
  session?: SessionSettings,
): WebAssembly.Module | undefined {
  const scripts = callers();
  // Node's own HTTP parser and module lexer are Wasm, but no part of the application.
  if (scripts[0]?.startsWith('node:internal/deps/')) return undefined;
  const module = new WasmModule(bytes);
  const modulePath = findModuleFile(bytes, [...new Set(scripts.filter((file) => !file.startsWith('node:')))]);
  const files = new ConsultedFiles(fileResolver({ ...session?.search, modulePath }));
  const options = {
    addresses: formForAttaching(),
    ...session?.options,
    resolve: files.resolve,
    onProgress: session?.hidesProgress ? undefined : lateProgress(),
  };
  const debugInfo = describeModule(module, options);
  const isBare = debugInfo.units.length === 0;
  // Test runners and bundlers bring modules of their own.
  const isIncidental =
    isBare && (DEPENDENCY.test(modulePath ?? scripts[0]) || (!modulePath && bytes.length < PROBE_SIZE));
  if (session && isIncidental && !hasArrived) return undefined;
  if (session && !isIncidental) arrive(session);

  const { compiled, notes, warnings } = compileDebuggable(module, {
    options,
    debugInfo,
    manyInstances: true,
    calls:
      session && !isBare ? { scratch: dirname(session.lobby), search: { ...session.search, modulePath } } : undefined,
    origin: bytes.length < PROBE_SIZE ? undefined : { files, modulePath },
    edits: eagerHints(module),
    construct: (marked) => construct(withSignatures(marked, module)),
  });
  const needsHint = isBare && !isIncidental && debugInfo.problems.length === 0;
  const messages = [...(needsHint ? [debugHint(module, modulePath)] : []), ...warnings, ...notes];
  for (const message of messages) {
    if (!said.has(message) && (isTraced() || process.env.REDWARF_PERF)) say(message);
    said.add(message);
  }
  return compiled;
}
