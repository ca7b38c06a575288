import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import type { CommandModule, InferredOptionTypes, Options } from 'yargs';
import { ENGINES } from '../../engines/registry.js';
import type { Architecture } from '../../map/types.js';
import { naming, UsageError } from '../errors.js';
import { last, listingFlag, moduleFlags } from '../module-flags.js';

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

/** Node has replaced any such bytes by now. */
function requireUtf8(): void {
  if (process.platform !== 'linux' || isUtf8(readFileSync('/proc/self/cmdline'))) return;
  throw new UsageError("an argument is not UTF-8, and would not arrive intact: give it to GDB's run command instead");
}

const flags = {
  engine: {
    choices: Object.keys(ENGINES),
    default: 'node',
    coerce: last<string>,
    describe: 'What compiles and runs the module',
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

type Arguments = InferredOptionTypes<typeof flags> & { file: string; '--'?: string[] };

export const debug: CommandModule<object, Arguments> = {
  command: 'debug <file>',
  describe: 'Run a WASI program under GDB or LLDB',
  builder: (yargs) =>
    yargs
      .usage('$0 debug <file> [options] [-- program arguments]')
      .positional('file', { type: 'string', demandOption: true, describe: 'The module, built with -g, or a .wat file' })
      .nargs('file', 1)
      .options(flags)
      .example('$0 debug app.wasm', 'Debug in GDB, on Node')
      .example('$0 debug app.wasm --dir . -- input.txt', 'Give the program a folder and an argument')
      .example('$0 debug app.wasm --debugger lldb --batch commands.txt', 'Run a script in LLDB'),
  async handler(argv) {
    requireUtf8();
    const { readInput } = await import('../files.js');
    const { readModule } = await import('../module-input.js');
    const { runSession } = await import('../../debug/session.js');
    const { bytes, settings, search } = await readModule(argv.file, argv);
    const batch = argv.batch === undefined ? undefined : new TextDecoder().decode(await readInput(argv.batch));
    process.exitCode = await naming({ module: argv.file }, () =>
      runSession({
        bytes,
        guest: {
          args: argv['--'] ?? [],
          env: argv.env ?? {},
          dirs: argv.dir ?? [],
          arch: argv.arch,
          options: settings,
          search,
        },
        engine: argv.engine,
        debugger: argv.debugger,
        batch,
        relay: argv.relay,
        listing: argv.listing,
        showHost: argv['show-host'] ?? false,
      }),
    );
  },
};
