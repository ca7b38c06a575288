/** Has the `wasmtime` command compile a module in the way that shows the most. */
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../read/errors.js';
import { coreModules } from '../../read/wasm/component.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { EnvironmentError } from '../../system/errors.js';
import type { Launch } from '../engine.js';
import { behindShim } from '../shared/shim.js';
import { findProgram } from '../shared/tools.js';
import { POINT_PER_INSTRUCTION_SINCE } from './frame-table.js';
import { NEWEST_VERSION, OLDEST_VERSION, supportedVersion } from './settings.js';

export interface Wasmtime extends Launch {
  version: number;
}

/** An artifact, and the flags that `wasmtime run` needs in order to accept it. */
interface Compiled {
  bytes: Uint8Array;
  flags: string[];
}

const ROUTES = {
  'guest-debug': ['-D', 'guest-debug', '-O', 'opt-level=0'],
  winch: ['-C', 'compiler=winch'],
  'debug-info': ['-D', 'debug-info', '-O', 'opt-level=0'],
};
type RouteName = keyof typeof ROUTES;

const ROUTE_VARIABLE = 'REDWARF_WASMTIME_ROUTE';
/** Cranelift takes about five seconds for each megabyte that it instruments, and Winch less than half a second. */
const MOST_CODE_FOR_GUEST_DEBUG = 2 * 2 ** 20;
const SHARED_MEMORY_FLAG_SINCE = 40;

/** The flag for each proposal, by the words that Wasmtime's validator has for it when it is off. */
const PROPOSALS: [RegExp, string][] = [
  [/function.references/, 'function-references'],
  [/\bgc\b/, 'function-references,gc'],
  [/(?<!legacy.)exception/, 'exceptions'],
  [/wide.arithmetic/, 'wide-arithmetic'],
  [/custom.page.size/, 'custom-page-sizes'],
  [/stack.switching/, 'function-references,exceptions,stack-switching'],
  [/tail.call/, 'tail-call'],
  [/memory64/, 'memory64'],
  [/threads/, 'threads'],
];

export async function findWasmtime(scratch: string): Promise<Wasmtime> {
  const install = `install a release from ${OLDEST_VERSION} to ${NEWEST_VERSION}, as with "cargo install wasmtime-cli"`;
  const program = findProgram('wasmtime');
  if (!program) throw new EnvironmentError(`wasmtime is not on PATH: ${install}`);
  const text = spawnSync(program, ['--version'], { encoding: 'utf8' }).stdout?.split(/\s/)[1] ?? '';
  const version = supportedVersion(text);
  if (!version) throw new EnvironmentError(`${program} has the unknown version ${JSON.stringify(text)}: ${install}`);
  // Some shims are executables too, so each `wasmtime` is asked.
  const compiling = (file: string): string[] => ['compile', file, '-o', join(scratch, 'nothing.cwasm')];
  return { ...(await behindShim(program, compiling, scratch)), version };
}

function routesToTry({ version }: Wasmtime, modules: WasmModule[]): RouteName[] {
  const chosen = process.env[ROUTE_VARIABLE];
  if (chosen) {
    if (Object.hasOwn(ROUTES, chosen)) return [chosen as RouteName];
    throw new EnvironmentError(`${ROUTE_VARIABLE} must be one of ${Object.keys(ROUTES).join(', ')}`);
  }
  if (version < POINT_PER_INSTRUCTION_SINCE) return ['winch', 'debug-info'];
  const codeSize = modules.reduce((sum, { code }) => sum + code.length, 0);
  if (codeSize <= MOST_CODE_FOR_GUEST_DEBUG) return ['guest-debug', 'winch', 'debug-info'];
  console.error(
    'redwarf: the module is large, so Winch compiles it and values on the operand stack are missing; ' +
      `${ROUTE_VARIABLE}=guest-debug shows them, and is slower`,
  );
  return ['winch', 'guest-debug', 'debug-info'];
}

/** A copy in which Wasmtime finds no DWARF, so that it describes the Wasm locals. Nothing moves. */
function withDwarfHidden(wasm: Uint8Array, modules: WasmModule[]): Uint8Array {
  const copy = new Uint8Array(wasm);
  for (const { sections, fileOffset } of modules) {
    for (const { name, start } of sections) {
      if (/^\.debug_\w+$/.test(name)) copy[fileOffset + start - name.length] = '_'.charCodeAt(0);
    }
  }
  return copy;
}

/** The proposals that show in a module's declarations. Wasmtime names the others when it meets them. */
function featureFlags({ version }: Wasmtime, modules: WasmModule[]): string[] {
  const memories = modules.flatMap((module) => module.memories);
  const features = [
    memories.some(({ shared }) => shared) &&
      (version >= SHARED_MEMORY_FLAG_SINCE ? 'threads,shared-memory' : 'threads'),
    memories.some(({ is64 }) => is64) && 'memory64',
    modules.some(({ tags }) => tags.length > 0) && 'exceptions',
    modules.some(({ types }) => types.some((type) => 'fields' in type)) && 'function-references,gc',
  ];
  return features.flatMap((feature) => (feature ? ['-W', feature] : []));
}

/** Wasmtime prints an error and its causes over several lines, and perhaps a backtrace of its own. */
function reason(stderr: string): string {
  return stderr.split('Stack backtrace:')[0].replace('Error:', '').replaceAll(/\s+/g, ' ').trim();
}

/** Gives the artifact, or Wasmtime's complaint. Proposals that it names are added to the flags. */
export function compileWith(wasmtime: Wasmtime, flags: string[], wasm: Uint8Array, folder: string): Compiled | string {
  const [input, output] = [join(folder, 'input.wasm'), join(folder, 'compiled.cwasm')];
  writeFileSync(input, wasm);
  const { status, stderr } = spawnSync(wasmtime.program, [...wasmtime.args, 'compile', ...flags, input, '-o', output], {
    encoding: 'utf8',
    env: { ...process.env, ...wasmtime.env },
  });
  if (status === 0) return { bytes: readFileSync(output), flags };
  const complaint = reason(stderr ?? '');
  const named = PROPOSALS.find(([words, proposal]) => words.test(complaint) && !flags.includes(proposal));
  return named ? compileWith(wasmtime, [...flags, '-W', named[1]], wasm, folder) : complaint;
}

/** Takes the first route that Wasmtime does not refuse. */
export function compile(wasmtime: Wasmtime, wasm: Uint8Array, folder: string): Compiled {
  const modules = coreModules(wasm);
  const failures: string[] = [];
  for (const route of routesToTry(wasmtime, modules)) {
    const flags = [...ROUTES[route], ...featureFlags(wasmtime, modules)];
    const compiled = compileWith(
      wasmtime,
      flags,
      route === 'debug-info' ? withDwarfHidden(wasm, modules) : wasm,
      folder,
    );
    if (typeof compiled === 'string') {
      failures.push(`${route}: ${compiled}`);
      continue;
    }
    for (const failure of failures) console.error(`redwarf: compiled by ${route}, since Wasmtime refused ${failure}`);
    return compiled;
  }
  throw new InputError(`Wasmtime cannot compile it with ${failures[0]}`);
}
