import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { TransformOptions } from '../../transform/options.js';
import type { Launcher, LaunchRequest } from '../engines/engine.js';
import { defaultEngine, ENGINES } from '../engines/registry.js';
import type { Architecture } from '../map/types.js';
import { InputError } from '../read/errors.js';
import { coreModules } from '../read/wasm/component.js';
import { EnvironmentError } from '../system/errors.js';
import { type Debugger, findDebugger } from './find-debugger.js';
import { gdbInvocation } from './gdb.js';
import { lldbInvocation } from './lldb.js';
import { nullSize } from './null-size.js';
import { endIfKilled, removeIfKilled } from './orphans.js';
import type { Invocation, Plan } from './plan.js';
import { warnOfRebuilds } from './rebuilds.js';
import { canTrace } from './relay/start.js';
import { prepareSources } from './sources.js';

/** The options that hold for whatever is debugged. */
export interface DebuggerChoice {
  debugger: string;
  /** Commands to run in place of a prompt. */
  batch?: string;
  frontEnd?: Plan['frontEnd'];
  relay: boolean;
  showHost: boolean;
}

export interface Session extends DebuggerChoice {
  bytes: Uint8Array;
  guest: Omit<LaunchRequest, 'modulePath' | 'scratch'>;
  /** A key of `ENGINES`, if the user has chosen one. */
  engine?: string;
  /** In place of the engine's own. */
  launcher?: Launcher;
  /** The `--listing` flag. */
  listing?: boolean;
}

/** A debugger that has been found, and not yet started. */
interface Prepared {
  kind: Debugger['kind'];
  /** The pointer form that suits it. */
  addresses: NonNullable<TransformOptions['addresses']>;
  scratch: string;
  /** Waits for the debugger, and gives its exit code. */
  start(subject: Omit<Plan, keyof DebuggerChoice | 'scratch'>): Promise<number>;
}

const HOST_ARCHITECTURES: Record<string, Architecture> = { x64: 'x86_64', arm64: 'aarch64', riscv64: 'riscv64' };

const NO_KOFFI =
  'the relay needs the optional package koffi: run "npm install koffi". Without it, comparisons of pointers and ' +
  'watchpoints on globals are unreliable; --no-relay accepts that in silence';

function checkedFolder({ host, guest }: LaunchRequest['dirs'][number]): { host: string; guest: string } {
  if (!statSync(host, { throwIfNoEntry: false })?.isDirectory()) {
    throw new InputError(`--dir ${host}: no such folder`, 'artifact');
  }
  return { host: resolve(host), guest };
}

function launchRequest({ bytes, guest }: Session, scratch: string): LaunchRequest {
  let modulePath = guest.search?.modulePath;
  if (!modulePath || !statSync(modulePath).isFile()) {
    // A pipe cannot be read a second time.
    modulePath = join(scratch, 'module.wasm');
    writeFileSync(modulePath, bytes);
  }
  return { ...guest, dirs: guest.dirs.map(checkedFolder), modulePath, scratch };
}

/** Runs the debugger on this terminal and gives its exit code. */
export async function runDebugger(path: string, invocation: Invocation, plan: Plan): Promise<number> {
  const { args, env, input = 0, output = 1, meanwhile, close } = invocation;
  const child = spawn(path, args, {
    stdio: [typeof input === 'number' ? input : 'pipe', output, plan.batch === undefined ? 2 : output],
    detached: plan.frontEnd !== undefined,
    env: { ...process.env, ...env },
  });
  endIfKilled(child);
  if (typeof input !== 'number' && child.stdin) input.pipe(child.stdin).on('error', () => {});
  // The terminal sends its keys' signals to the debugger too, which knows what to do with them.
  // A front end may signal only this process.
  for (const signal of ['SIGINT', 'SIGQUIT'] as const) process.on(signal, () => plan.frontEnd && child.kill(signal));
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
  try {
    meanwhile?.();
    const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
    return code ?? 128 + constants.signals[signal];
  } finally {
    child.kill();
    await close?.();
  }
}

/** The architecture to emulate, if any. */
function foreignArch({ guest: { arch } }: Session, engine: string): Architecture | undefined {
  if (arch === undefined || arch === HOST_ARCHITECTURES[process.arch]) return undefined;
  if (ENGINES[engine].emulates) return arch;
  const able = Object.keys(ENGINES).filter((name) => ENGINES[name].emulates);
  throw new EnvironmentError(`--arch ${arch} needs --engine ${able.join(' or ')} on this machine`);
}

async function usesRelay(choice: DebuggerChoice, { kind }: Debugger, foreign?: Architecture): Promise<boolean> {
  const wanted = choice.relay && kind === 'gdb';
  if (foreign && !wanted) throw new EnvironmentError(`--arch ${foreign} needs GDB and the relay on this machine`);
  if (foreign) return true;
  if (!canTrace()) {
    if (wanted && process.arch === 'x64') console.error(`redwarf: ${NO_KOFFI}`);
    return false;
  }
  const { checkPtrace } = await import('./ptrace/start.js');
  checkPtrace();
  return wanted;
}

async function ptraceObstacle(): Promise<string | undefined> {
  try {
    (await import('./ptrace/start.js')).checkPtrace();
    return undefined;
  } catch (error) {
    if (!(error instanceof EnvironmentError)) throw error;
    return 'this system forbids ptrace';
  }
}

/** The default engine, or the portable one where that cannot run. */
async function chooseEngine({ engine, bytes, guest }: Session): Promise<string> {
  const name = engine ?? defaultEngine(bytes, guest.options.module);
  const { obstacle } = ENGINES[name];
  const reason = !engine && !guest.arch && obstacle && ((await obstacle()) ?? (await ptraceObstacle()));
  if (reason) console.error(`redwarf: using --engine portable, since ${reason}`);
  return reason ? 'portable' : name;
}

function pointerForm({ kind }: Debugger, relay: boolean, isPortable: boolean): Prepared['addresses'] {
  if (isPortable) return kind === 'lldb' ? 'flatForLldb' : 'flat';
  return relay ? 'guest' : kind === 'lldb' ? 'assignable' : 'host';
}

/**
 * Finds the debugger, and lends `work` a folder for as long as it runs. `target` is a processor to emulate, or the
 * imaginary machine of the portable engines.
 */
export async function withDebugger(
  choice: DebuggerChoice,
  target: Architecture | 'portable' | undefined,
  work: (prepared: Prepared) => Promise<number>,
): Promise<number> {
  const isPortable = target === 'portable';
  if (isPortable ? process.platform === 'win32' : process.platform !== 'linux') {
    throw new EnvironmentError(`debugging needs Linux, and this is ${process.platform}: use a Linux container or VM`);
  }
  const found = findDebugger(choice.debugger, isPortable ? process.arch !== 'x64' : target !== undefined);
  const relay = isPortable ? found.kind === 'gdb' : await usesRelay(choice, found, target);
  const addresses = pointerForm(found, relay, isPortable);
  const scratch = mkdtempSync(join(tmpdir(), 'redwarf-'));
  const dismiss = removeIfKilled(scratch);
  const start: Prepared['start'] = async (subject) => {
    const plan: Plan = { ...choice, ...subject, relay, scratch };
    return runDebugger(found.path, await (found.kind === 'gdb' ? gdbInvocation : lldbInvocation)(plan), plan);
  };
  try {
    return await work({ kind: found.kind, addresses, scratch, start });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
    dismiss();
  }
}

/** Starts a debugger on the module, waits for it and gives its exit code. */
export async function runSession(session: Session): Promise<number> {
  const modules = coreModules(session.bytes);
  const name = await chooseEngine(session);
  const { isPortable } = ENGINES[name];
  const arch = foreignArch(session, name);
  return withDebugger(session, isPortable ? 'portable' : arch, async ({ addresses, scratch, start }) => {
    const engine = session.launcher ?? (await ENGINES[name].launcher()).launch;
    const request = launchRequest(session, scratch);
    const { listing, commands, preview, isNew } = await prepareSources(
      session.bytes,
      request,
      session.listing,
      isPortable ? undefined : (arch ?? HOST_ARCHITECTURES[process.arch]),
    );
    const withMemory = modules.filter(
      ({ memories, imports }) => memories.length > imports.filter(({ kind }) => kind === 'memory').length,
    );
    const options = {
      ...request.options,
      listing,
      addresses,
      hasNeighbours: addresses === 'guest' && withMemory.length > 1,
    };
    const hidesProgress = session.frontEnd !== undefined;
    const launch = await engine({ ...request, arch, options, isNew, hidesProgress, wantsListing: session.listing });
    // A `.wat` file is its own listing, and the engine has only the module that was assembled from it.
    const source = request.options.listing?.path ?? (launch.rereadsModule ? undefined : request.search?.modulePath);
    if (source && !session.launcher) warnOfRebuilds(source);
    return start({
      launch,
      sourceCommands: commands,
      preview,
      subject: modules.length === 1 ? { module: modules[0], search: request.search } : undefined,
      args: session.guest.args,
      guestSpace: {
        nullSize: Math.max(0, ...modules.map(nullSize)),
        wraps: !session.showHost && !modules.some(({ memories }) => memories.some(({ is64 }) => is64)),
      },
    });
  });
}
