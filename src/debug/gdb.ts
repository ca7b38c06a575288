import type { Machine } from '../engines/shared/machine/machine.js';
import { shippedScript } from '../engines/shared/tools.js';
import { Guests } from './calls/guests.js';
import { serveQuestions } from './calls/questions.js';
import { compiledScripts } from './compiled-scripts.js';
import { overChannel } from './dap/channel.js';
import { topLevelCommands } from './gdb-batch.js';
import { overMi } from './mi.js';
import type { Outlines } from './outline.js';
import { hostFiles, type Invocation, type Plan, scratchFile } from './plan.js';
import { servePreview } from './preview.js';
import { toHex } from './relay/packets.js';
import { startRelay } from './relay/start.js';
import { shellWord } from './shell.js';

const SKIP_HOST_DEBUG_FILES = [
  // The engine's libraries may have large separate debug files, here or on a server.
  'set debuginfod enabled off',
  'set debug-file-directory',
  // The script of the engine's libstdc++ would take the guest's libc++ containers for its own.
  'set auto-load scripts-directory /dev/null',
];

const SETTINGS = [
  'set breakpoint pending on',
  'set backtrace past-main on',
  'set print thread-events off',
  'set auto-load libthread-db off',
  // Without Python, GDB would read the script as its own commands.
  'set script-extension strict',
];

/** How GDB reaches the program. */
interface Target {
  commands: string[];
  /** They follow `file`. */
  lateCommands?: string[];
  close?: () => void;
}

/** A word that means the same to a shell and to GDB, which honours a backslash even inside single quotes. */
function gdbWord(text: string): string {
  return text.replace(/[^\w@%+=:,./\u0080-\uffff-]/g, (char) => (char === '\n' ? "'\n'" : `\\${char}`)) || "''";
}

/** The engine's own arguments go in a wrapper, so that `run ARGS` and `set args` replace only the guest's. */
function nativeTarget(plan: Plan): Target {
  const { program, args, env = {} } = plan.launch;
  const wrapper = scratchFile(plan, 'start.sh', [
    ...Object.entries(env).map(([name, value]) => `export ${shellWord(`${name}=${value}`)}`),
    'shift',
    `exec ${[program, ...args].map(shellWord).join(' ')} "$@"`,
  ]);
  return { commands: [`set exec-wrapper /bin/sh ${shellWord(wrapper)}`] };
}

async function relayTarget(plan: Plan, outlines?: Outlines): Promise<Target> {
  const { emulator } = plan.launch;
  const guests = new Guests(plan.scratch, plan.subject);
  const relay = await startRelay(plan, guests, outlines);
  const questions = await serveQuestions(guests, plan.scratch);
  const commands = [
    'set remotetimeout 600',
    // Guest functions have the engine's calling convention. The script allows calls where the relay serves them.
    'set may-call-functions off',
    // Only the script puts a result where GDB looks for it, and turns this on again.
    'set print finish off',
    forScript('hides_results', 1),
    // A guest address would be named after the host function that lies at the same number.
    'set print symbol off',
    `set sysroot ${(emulator ? emulator.sysroot : outlines?.root) ?? '/'}`,
    // Larger ones become software watchpoints, as natively.
    emulator ? 'set can-use-hw-watchpoints 0' : 'set remote hardware-watchpoint-length-limit 32',
    forScript('has_one_memory', Number(!plan.guestSpace.hasSeveralMemories)),
    forScript('questions', `"${questions.socket}"`),
    forScript('calls', Number(!emulator)),
    forScript('names_pointers', Number(!plan.frontEnd)),
    forScript('is_batch', Number(plan.batch !== undefined)),
    // Getting ready for calls takes time, which a batch without any need not spend.
    forScript('may_call', Number(plan.batch === undefined || /\w *\(|^\s*source\b/m.test(plan.batch))),
    ...pathForScript('image_window', relay.windowPath),
    `target extended-remote ${relay.socket}`,
  ];
  const close = (): void => {
    questions.close();
    relay.close();
  };
  return { commands, close };
}

/** How GDB reaches the program, and the file that it reads for it. */
type Subject = Target & { program: string; meanwhile?: () => void };

async function hostSubject(plan: Plan): Promise<Subject> {
  const { program, writeProgram, outlines } = hostFiles(plan);
  // The relay answers only after this, and GDB waits for the relay before it reads the program.
  if (plan.relay) return { ...(await relayTarget(plan, outlines)), program, meanwhile: writeProgram };
  writeProgram();
  return { ...nativeTarget(plan), program };
}

async function machineSubject(machine: Machine, plan: Plan): Promise<Subject> {
  const { serveMachine } = await import('./machine/start.js');
  const { files, socket, close } = await serveMachine(machine, plan, 'gdb');
  const commands = [
    'set osabi none',
    'set remotetimeout 600',
    'set remote hardware-watchpoint-length-limit 1024',
    forScript('has_machine', 1),
    forScript('has_one_memory', 1),
  ];
  const others = files.slice(1).map((file) => `add-symbol-file ${gdbWord(file)}`);
  return { program: files[0], commands, lateCommands: [...others, `target extended-remote ${socket}`], close };
}

/** Together they may be too long for an argument of GDB's own, but a file cannot carry a line break. */
function setArguments(plan: Plan): string[] {
  const command = `set args ${plan.args.map(gdbWord).join(' ')}`;
  return /[\n\r]|[\\\s]$/.test(command) ? ['-ex', command] : ['-x', scratchFile(plan, 'arguments.gdb', [command])];
}

function batchArguments(plan: Plan): string[] {
  if (plan.batch === undefined) return [];
  const commands = topLevelCommands(plan.batch).flatMap((lines, index) =>
    lines.length === 1 ? ['-ex', lines[0]] : ['-x', scratchFile(plan, `block-${index}.gdb`, lines)],
  );
  // GDB's exit code would tell whether the last command failed, and nothing of the others.
  return ['-batch', '-ex', 'set confirm off', ...commands, '-ex', 'echo'];
}

/** A variable that the script reads. `value` is C. */
const forScript = (name: string, value: string | number): string =>
  `with language c -- set $_redwarf_${name} = ${value}`;

/** In hex, so that no character in it means anything to GDB. */
const pathForScript = (name: string, path?: string): string[] => (path ? [forScript(name, `"${toHex(path)}"`)] : []);

async function previewTarget({ launch, preview, frontEnd, batch, scratch }: Plan): Promise<Target> {
  // An editor has the source itself, and runs the program at once.
  if (!preview || launch.containsGuest || frontEnd?.interpreter === 'dap') return { commands: [] };
  const { socket, close } = await servePreview(preview, scratch);
  const commands = [
    forScript('preview', `"${socket}"`),
    forScript('is_small', Number(preview.isSmall)),
    forScript('has_prompt', Number(batch === undefined)),
  ];
  return { commands, close };
}

export async function gdbInvocation(plan: Plan): Promise<Invocation> {
  const { launch, frontEnd } = plan;
  const target = await (launch.machine ? machineSubject(launch.machine, plan) : hostSubject(plan));
  const preview = await previewTarget(plan);
  const scripts = compiledScripts(plan.debugger, plan.scratch);
  // In a script, these commands say nothing.
  const setup = scratchFile(plan, 'setup.gdb', [
    ...(plan.showHost ? [] : SKIP_HOST_DEBUG_FILES),
    ...SETTINGS,
    ...target.commands,
    ...preview.commands,
    ...pathForScript('compiled', scripts?.path),
    forScript('folds_frames', Number(!plan.showHost)),
    // Before `file`, which decides on the main function.
    ...(plan.sourceCommands?.gdb ?? []),
    `file ${gdbWord(target.program)}`,
    ...(target.lateCommands ?? []),
    ...(launch.commands?.gdb ?? []),
  ]);
  const attach = plan.attachTo ? ['set exec-file-mismatch off', `attach ${plan.attachTo}`] : [];
  const isAdapter = frontEnd?.interpreter === 'dap';
  const invocation = {
    args: [
      ...(frontEnd ? [`--interpreter=${frontEnd.interpreter}`] : []),
      ...['-q', '-x', setup, '-x', shippedScript('redwarf_gdb.py')],
      ...setArguments(plan),
      ...(isAdapter ? [] : attach.flatMap((command) => ['-ex', command])),
      ...batchArguments(plan),
    ],
    meanwhile: target.meanwhile,
    close() {
      scripts?.keep();
      preview.close?.();
      return target.close?.();
    },
  };
  // The adapter has its own way to attach.
  if (isAdapter) return overChannel(invocation, attach);
  return frontEnd ? overMi(invocation, plan) : invocation;
}
