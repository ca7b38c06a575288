import { execFile } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Architecture } from '../../map/types.js';
import { EnvironmentError } from '../../system/errors.js';
import type { Emulator } from '../engine.js';
import { findProgram } from '../shared/tools.js';

/** The programs that turn a module into an executable. */
export interface Toolchain {
  wasm2c: string;
  /** The flags that switch on all that this wasm2c can translate. */
  features: string[];
  /** A version such as 1.0.32, which lacks the later features. */
  isOld: boolean;
  /** wasm2c's runtime: its sources, and the folder of its header. */
  runtime: string[];
  include: string;
  /** The C compiler and its flags. */
  cc: string[];
  emulator?: Emulator;
}

const OLD_FEATURES = ['exceptions', 'multi-memory'];
const FEATURES = [...OLD_FEATURES, 'extended-const', 'memory64', 'tail-call', 'threads'];
const RUNTIME = 'share/wabt/wasm2c';
const COMPLAINT_LINES = 5;

export function hostFile(name: string): string {
  return fileURLToPath(new URL(`../../../../src/engines/wasm2c/host/${name}`, import.meta.url));
}

function required(name: string, debianPackage: string, suits?: (path: string) => boolean): string {
  const path = findProgram(name, suits);
  if (path) return path;
  throw new EnvironmentError(`the wasm2c engine needs ${name} on PATH (on Debian, "apt install ${debianPackage}")`);
}

/** A folder of the installation that a program belongs to. */
function installed(program: string, folder: string): string {
  return join(realpathSync(program), '../..', folder);
}

function emulatorFor(arch: Architecture): Emulator {
  const sysroot = process.env.QEMU_LD_PREFIX ?? `/usr/${arch}-linux-gnu`;
  return { arch, program: required(`qemu-${arch}`, 'qemu-user'), args: ['-L', sysroot], sysroot };
}

/** `arch` is set for another processor than the host's. */
export function findToolchain(arch?: Architecture): Toolchain {
  // Under npx, the first on PATH is the npm package's, which has no runtime.
  const wasm2c = required('wasm2c', 'wabt', (path) => existsSync(installed(path, RUNTIME)));
  const folder = installed(wasm2c, RUNTIME);
  const runtime = readdirSync(folder).filter((name) => name.endsWith('.c'));
  const [cc, ...flags] = process.env.REDWARF_CC?.match(/\S+/g) ?? [arch ? `${arch}-linux-gnu-gcc` : 'cc'];
  // The runtime was split up in the same versions that learned the later features.
  const isOld = runtime.length === 1;
  return {
    wasm2c,
    isOld,
    features: (isOld ? OLD_FEATURES : FEATURES).map((name) => `--enable-${name}`),
    runtime: runtime.map((name) => join(folder, name)),
    include: installed(wasm2c, 'include'),
    cc: [required(cc, arch ? `gcc-${arch.replace('_', '-')}-linux-gnu` : 'gcc'), ...flags],
    emulator: arch && emulatorFor(arch),
  };
}

/** Runs a tool in a folder. `fail` gets the start of what it printed. */
export async function runTool(
  [program, ...args]: string[],
  cwd: string,
  fail: (output: string) => Error,
): Promise<void> {
  try {
    await promisify(execFile)(program, args, { cwd, maxBuffer: Number.POSITIVE_INFINITY });
  } catch (error) {
    const { stderr, signal, message } = error as Error & { stderr?: string; signal?: string };
    throw fail(
      (stderr?.trim() || (signal ? `it ended with ${signal}` : message))
        .split('\n')
        .slice(0, COMPLAINT_LINES)
        .join('\n'),
    );
  }
}
