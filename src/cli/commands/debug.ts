import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import type { CommandModule, InferredOptionTypes, Options } from 'yargs';
import type { DebuggerChoice } from '../../debug/session.js';
import type { Launcher } from '../../engines/engine.js';
import { ENGINES } from '../../engines/registry.js';
import type { Architecture } from '../../map/types.js';
import { InputError } from '../../read/errors.js';
import { naming, UsageError } from '../errors.js';
import { last, listingFlag, moduleFlags, pathFlag } from '../module-flags.js';

function folderPair(value: string): { host: string; guest: string } {
  const [host, guest = host] = value.split(/::(.*)/s);
  if (!host || !guest) throw new UsageError(`--dir takes HOST or HOST::GUEST, not "${value}"`);
  return { host, guest };
}

function variable(value: string): [string, string] {
  const [name, text] = value.split(/=(.*)/s);
  if (!name || text === undefined) throw new UsageError(`--env takes NAME=VALUE, not "${value}"`);
  return [name, text];
}

function processId(value: string | string[]): number {
  if (!/^[1-9]\d*$/.test(last(value))) throw new UsageError(`--pid takes a process id, not "${value}"`);
  return Number(last(value));
}

/** Node has replaced any such bytes by now. */
function requireUtf8(): void {
  if (process.platform !== 'linux' || isUtf8(readFileSync('/proc/self/cmdline'))) return;
  throw new UsageError("an argument is not UTF-8, and would not arrive intact: give it to GDB's run command instead");
}

const ABOUT_RUNNING = ['engine', 'arch', 'dir', 'env'];

export const flags = {
  engine: {
    choices: Object.keys(ENGINES),
    coerce: last<string>,
    describe: 'What compiles and runs the module [default: node, or wasmtime for a component]',
  },
  debugger: {
    type: 'string',
    default: 'gdb',
    requiresArg: true,
    coerce: last<string>,
    describe: 'gdb, lldb, or the name or path of either',
  },
  batch: {
    type: 'string',
    requiresArg: true,
    coerce: last<string>,
    describe: 'Run the debugger commands in this file, then exit',
  },
  interpreter: {
    alias: 'i',
    choices: ['mi', 'mi2', 'mi3', 'mi4', 'dap'],
    conflicts: 'batch',
    coerce: last<string>,
    describe: "mi: serve a front end that speaks GDB's machine interface. dap is only for redwarf dap",
  },
  tty: { ...pathFlag("With --interpreter: the terminal for the program's streams"), implies: 'interpreter' },
  pid: {
    type: 'string',
    requiresArg: true,
    coerce: processId,
    describe: 'Attach to a process that has registered its code',
  },
  core: { ...pathFlag('Look at this Wasm core dump of the module'), conflicts: ['connect', ...ABOUT_RUNNING] },
  connect: {
    ...pathFlag(
      "A folder in which the module meets the debugger, after redwarf instrument. The host's command may follow --",
    ),
    conflicts: ABOUT_RUNNING,
  },
  dir: {
    type: 'string',
    array: true,
    requiresArg: true,
    coerce: (values: string[]) => values.map(folderPair),
    describe: 'HOST[::GUEST]: a folder that the program may open',
  },
  env: {
    type: 'string',
    array: true,
    requiresArg: true,
    coerce: (values: string[]) => Object.fromEntries(values.map(variable)),
    describe: "NAME=VALUE: add to the program's environment",
  },
  arch: {
    choices: ['x86_64', 'aarch64', 'riscv64'],
    coerce: last<Architecture>,
    describe: "With wasm2c: compile for this processor and run under qemu [default: the host's]",
  },
  relay: {
    type: 'boolean',
    default: true,
    describe: "Serve linear-memory addresses to GDB; --no-relay uses GDB's native target",
  },
  'show-host': { type: 'boolean', describe: "Load the engine's own symbols and show its threads" },
  ...moduleFlags,
  ...listingFlag,
} as const satisfies Record<string, Options>;

type Arguments = InferredOptionTypes<typeof flags> & { file?: string; '--'?: string[] };

/** These say how redwarf is to run a module. */
const MODULE_ONLY = ['engine', 'arch', 'dir', 'module', 'listing', 'core', 'connect'] as const;

/** With these flags, no engine of ours runs the module. Takes the host's command from `args`. */
async function foreignLauncher({ core, connect }: Arguments, args: string[]): Promise<Launcher | undefined> {
  if (connect !== undefined) {
    const { connectingLauncher } = await import('../../engines/portable/hosts/connect.js');
    return connectingLauncher(connect, args.shift());
  }
  if (core === undefined) return undefined;
  if (args.length > 0) throw new UsageError('--core takes no arguments for the program');
  const { readInput } = await import('../files.js');
  const { dumpLauncher } = await import('../../engines/portable/hosts/core/launch.js');
  return dumpLauncher(await readInput(core, 'artifact'));
}

async function debugModule(path: string, args: string[], argv: Arguments, choice: DebuggerChoice): Promise<number> {
  const { readModule } = await import('../module-input.js');
  const { runSession } = await import('../../debug/session.js');
  const { bytes, settings, search } = await readModule(path, argv);
  const launcher = await foreignLauncher(argv, args);
  const guest = { args, env: argv.env ?? {}, dirs: argv.dir ?? [], arch: argv.arch, options: settings, search };
  const session = {
    ...choice,
    bytes,
    guest,
    engine: launcher ? 'portable' : argv.engine,
    launcher,
    listing: argv.listing,
  };
  return naming({ module: path, artifact: argv.core }, () => runSession(session));
}

async function debugFolder(folder: string, args: string[], argv: Arguments, choice: DebuggerChoice): Promise<number> {
  const misplaced = [...MODULE_ONLY, 'env'].find((name) => name !== 'engine' && name in argv);
  if (misplaced || args.length > 0)
    throw new UsageError(`a web application takes no ${misplaced ? `--${misplaced}` : 'arguments'}`);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new InputError(`${folder}: --engine browser takes the folder of a web application`);
  const { fileSearch } = await import('../module-input.js');
  const { runWebApplication } = await import('../../debug/web-application.js');
  const options = { prefixMap: argv['prefix-map'], strict: argv.strict };
  return runWebApplication({ ...choice, folder, options, search: fileSearch('-', argv) });
}

async function debugCommand(
  command: string[],
  args: string[],
  argv: Arguments,
  choice: DebuggerChoice,
): Promise<number> {
  const misplaced = MODULE_ONLY.find((name) => argv[name] !== undefined);
  if (misplaced) throw new UsageError(`--${misplaced} needs a module: an application runs its modules itself`);
  const { fileSearch } = await import('../module-input.js');
  const { runApplication } = await import('../../debug/application.js');
  const options = { prefixMap: argv['prefix-map'], strict: argv.strict };
  return runApplication({ ...choice, command, args, env: argv.env ?? {}, options, search: fileSearch('-', argv) });
}

async function debugProcess(pid: number, argv: Arguments, choice: DebuggerChoice): Promise<number> {
  const tooLate = [...MODULE_ONLY, ...Object.keys(moduleFlags), 'env'].find((name) => name in argv);
  if (tooLate) throw new UsageError(`--${tooLate} cannot apply to a process that is running`);
  const { attachToProcess } = await import('../../debug/running-process.js');
  return attachToProcess(pid, choice);
}

export const debug: CommandModule<object, Arguments> = {
  command: 'debug [file]',
  describe: 'Run a module, a Node script or any command under GDB or LLDB',
  builder: (yargs) =>
    yargs
      .usage('$0 debug <file> [options] [-- program arguments]\n$0 debug [options] -- <command>')
      .positional('file', { type: 'string', describe: 'A module, built with -g, a .wat file or a Node script' })
      .nargs('file', 1)
      .options(flags)
      .example('$0 debug app.wasm', 'Debug in GDB, on Node')
      .example('$0 debug app.js', 'Debug the modules that a Node program loads')
      .example('$0 debug -- npm test', 'The same for a command')
      .example('$0 debug --engine browser www', 'Serve a web application, and debug its pages')
      .example('$0 debug --pid 1234', 'Attach to a running process')
      .example('$0 debug app.wasm --dir . -- input.txt', 'Give the program a folder and an argument')
      .example('$0 debug app.wasm --debugger lldb --batch commands.txt', 'Run a script in LLDB'),
  async handler(argv) {
    requireUtf8();
    const { readInput } = await import('../files.js');
    const { subjectOf } = await import('../debug-subject.js');
    const subject = subjectOf(argv.file, argv['--'] ?? [], argv.pid);
    const choice: DebuggerChoice = {
      debugger: argv.debugger,
      batch: argv.batch === undefined ? undefined : new TextDecoder().decode(await readInput(argv.batch)),
      frontEnd: argv.interpreter ? { interpreter: argv.interpreter, tty: argv.tty } : undefined,
      relay: argv.relay,
      showHost: argv['show-host'] ?? false,
    };
    if ('module' in subject && argv.engine === 'browser')
      process.exitCode = await debugFolder(subject.module, subject.args, argv, choice);
    else if ('module' in subject) process.exitCode = await debugModule(subject.module, subject.args, argv, choice);
    else if ('pid' in subject) process.exitCode = await debugProcess(subject.pid, argv, choice);
    else process.exitCode = await debugCommand(subject.command, subject.args, argv, choice);
  },
};
