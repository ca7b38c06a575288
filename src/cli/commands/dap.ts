import type { CommandModule, Options } from 'yargs';
import type { Fields } from '../../debug/dap/protocol.js';
import { last } from '../module-flags.js';
import { flags as debugFlags } from './debug.js';

/** An editor has no use for these. */
const LEFT_OUT = ['batch', 'interpreter', 'tty'];

const camelCase = (flag: string): string => flag.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());

function words(flag: string, value: unknown): string[] {
  if (value === undefined || value === null) return [];
  if (typeof value === 'boolean') return [value ? `--${flag}` : `--no-${flag}`];
  if (Array.isArray(value)) return value.flatMap((item) => words(flag, item));
  if (typeof value === 'object') return Object.entries(value).map(([name, text]) => `--${flag}=${name}=${text}`);
  return [`--${flag}=${value}`];
}

/** Each option of `debug` is a key of the launch configuration. Editors add keys of their own. */
function debugCommandLine(configuration: Fields): string[] {
  const { program, args = [], pid } = configuration;
  if (!Array.isArray(args)) throw new Error('"args" must be a list');
  if (!program && args.length === 0 && pid === undefined) throw new Error('the configuration names no "program"');
  const known = Object.keys(debugFlags).filter((flag) => !LEFT_OUT.includes(flag));
  return [
    ...[process.argv[1], 'debug', ...(program ? [String(program).replace(/^-/, './-')] : []), '--interpreter=dap'],
    ...known.flatMap((flag) => words(flag, configuration[camelCase(flag)] ?? configuration[flag])),
    ...(args.length > 0 ? ['--', ...args.map(String)] : []),
  ];
}

const flags = {
  debugger: {
    type: 'string',
    requiresArg: true,
    coerce: last<string>,
    describe: 'gdb, lldb, or the name or path of either [default: GDB 14 or later, or else LLDB]',
  },
} as const satisfies Record<string, Options>;

export const dap: CommandModule<object, { debugger?: string }> = {
  command: 'dap',
  describe: 'Serve an editor the session of debug, over the Debug Adapter Protocol',
  builder: (yargs) =>
    yargs.options(flags).example('$0 dap', 'The command that an editor starts. It talks on the standard streams'),
  async handler(argv) {
    const { serveEditor } = await import('../../debug/dap/adapter.js');
    await serveEditor(debugCommandLine, { debugger: argv.debugger });
  },
};
