import { topLevelCommands } from './gdb-batch.js';
import { type Invocation, type Plan, scratchFile } from './plan.js';
import { shellWord } from './shell.js';

/** The engine's libraries may have large separate debug files, here or on a server. */
const SKIP_HOST_DEBUG_FILES = [
  'set debuginfod enabled off',
  'set debug-file-directory',
  'set auto-load python-scripts off',
];

const SETTINGS = [
  'set breakpoint pending on',
  'set print thread-events off',
  // The engine's threads are not the guest's, so the thread library is of no use.
  'set auto-load libthread-db off',
];

const each = (flag: string, commands: string[]): string[] => commands.flatMap((command) => [flag, command]);

/** The engine's own arguments go in a wrapper, so that `run ARGS` and `set args` replace only the guest's. */
function nativeTarget(plan: Plan): string[] {
  const { args, env = {} } = plan.launch;
  const wrapper = scratchFile(plan, 'start.sh', [
    ...Object.entries(env).map(([name, value]) => `export ${shellWord(`${name}=${value}`)}`),
    'program=$1; shift',
    `exec "$program" ${args.map(shellWord).join(' ')} "$@"`,
  ]);
  return [`set exec-wrapper /bin/sh ${shellWord(wrapper)}`];
}

function batchArguments(plan: Plan): string[] {
  if (plan.batch === undefined) return [];
  const commands = topLevelCommands(plan.batch).flatMap((lines, index) =>
    lines.length === 1 ? ['-ex', lines[0]] : ['-x', scratchFile(plan, `block-${index}.gdb`, lines)],
  );
  // GDB's exit code would tell whether the last command failed, and nothing of the others.
  return ['-batch', ...commands, '-ex', 'echo'];
}

export function gdbInvocation(plan: Plan): Invocation {
  const { launch } = plan;
  return {
    args: [
      '-q',
      ...each('-iex', plan.showHost ? [] : SKIP_HOST_DEBUG_FILES),
      ...each('-ex', [...SETTINGS, ...nativeTarget(plan), ...(launch.commands?.gdb ?? [])]),
      ...batchArguments(plan),
      ...['--args', launch.program, ...plan.args],
    ],
  };
}
