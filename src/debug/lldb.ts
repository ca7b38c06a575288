import { existsSync } from 'node:fs';
import { shippedScript } from '../engines/shared/tools.js';
import { EnvironmentError } from '../system/errors.js';
import { batchStreams } from './lldb-streams.js';
import { hostFiles, type Invocation, type Plan, scratchFile } from './plan.js';

const SKIP_HOST_DEBUG_FILES = [
  'settings set symbols.enable-external-lookup false',
  'settings set target.preload-symbols false',
];

/** Inside single quotes only a backtick is special: it would run an expression. */
function lldbWord(text: string): string {
  if (/[\r\n]/.test(text)) throw new EnvironmentError('LLDB cannot pass on an argument with a line break: use GDB');
  return `'${text.replaceAll("'", `'"'"'`).replaceAll('`', '\\`')}'`;
}

function batchArguments(plan: Plan): string[] {
  if (plan.batch === undefined) return [];
  const script = lldbWord(scratchFile(plan, 'batch.lldb', [plan.batch]));
  return ['--batch', '-o', `command source --stop-on-error false --stop-on-continue false ${script}`];
}

/** LLDB's `run ARGS` would replace the engine's own arguments too, so ours puts them back. */
function runCommand(engineArgs: string[]): string[] {
  const words = engineArgs.map(lldbWord).join(' ');
  // A substitution has no way to quote its separator or `%1`.
  if (words === '' || /[|`]|%\d/.test(words)) return [];
  return [
    'command unalias run',
    'command unalias r',
    'command regex run --help "Start the program, with these arguments if any are given."',
    's|^$|process launch|',
    `s|(.+)|process launch -- ${words} %1|`,
    '',
    'command alias r run',
  ];
}

export function lldbInvocation(plan: Plan): Invocation {
  const { launch } = plan;
  const script = shippedScript('redwarf_lldb.py');
  const { program, writeProgram } = hostFiles(plan);
  writeProgram();
  const args = [...launch.args, ...plan.args].map(lldbWord);
  const commands = [
    ...(plan.showHost ? [] : SKIP_HOST_DEBUG_FILES),
    `target create ${lldbWord(program)}${program === launch.program ? '' : ` --remote-file ${lldbWord(launch.program)}`}`,
    ...(args.length > 0 ? [`settings set -- target.run-args ${args.join(' ')}`] : []),
    ...runCommand(launch.args),
    ...(existsSync(script) ? [`command script import ${lldbWord(script)}`] : []),
    ...(launch.commands?.lldb ?? []),
    ...(plan.sourceCommands?.lldb ?? []),
  ];
  const streams = plan.batch === undefined ? undefined : batchStreams(plan.scratch);
  const setup = scratchFile(plan, 'setup.lldb', [...commands, ...(streams?.commands ?? [])]);
  return {
    args: [
      ...['--source-quietly', '-o', `command source --silent-run true ${lldbWord(setup)}`],
      ...batchArguments(plan),
    ],
    env: launch.env,
    output: streams?.output,
    close: streams?.close,
  };
}
