import { execFileSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isatty } from 'node:tty';
import { EnvironmentError } from '../errors.js';
import { hostFiles, type Invocation, type Plan, scratchFile, shippedScript } from './plan.js';

const SKIP_HOST_DEBUG_FILES = [
  'settings set symbols.enable-external-lookup false',
  'settings set target.preload-symbols false',
];

/** Inside single quotes only a backtick is special: it would run an expression. */
function lldbWord(text: string): string {
  if (/[\r\n]/.test(text)) throw new EnvironmentError('LLDB cannot pass on an argument with a line break: use GDB');
  return `'${text.replaceAll("'", `'"'"'`).replaceAll('`', '\\`')}'`;
}

/**
 * LLDB gives a program a terminal of its own, so redirected input has to reach it by name. The first run reads it
 * through a FIFO; later runs find it used up, as they would under GDB.
 */
function forwardStdin(plan: Plan): { commands: string[]; close?: () => void } {
  if (isatty(0) || plan.batch === undefined) return { commands: [] };
  const fifo = join(plan.scratch, 'stdin');
  execFileSync('mkfifo', [fifo]);
  const copier = spawn('/bin/sh', ['-c', 'exec >"$0"; ln -sf /dev/null "$0"; exec cat', fifo], {
    stdio: ['inherit', 'ignore', 'ignore'],
  });
  // A file setting takes the rest of the line as it is.
  return { commands: [`settings set target.input-path ${fifo.replaceAll('`', '\\`')}`], close: () => copier.kill() };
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
  const { program } = hostFiles(plan);
  const args = [...launch.args, ...plan.args].map(lldbWord);
  const stdin = forwardStdin(plan);
  const setup = scratchFile(plan, 'setup.lldb', [
    ...(plan.showHost ? [] : SKIP_HOST_DEBUG_FILES),
    `target create ${lldbWord(program)}${program === launch.program ? '' : ` --remote-file ${lldbWord(launch.program)}`}`,
    ...(args.length > 0 ? [`settings set -- target.run-args ${args.join(' ')}`] : []),
    ...runCommand(launch.args),
    ...(existsSync(script) ? [`command script import ${lldbWord(script)}`] : []),
    ...stdin.commands,
    ...(launch.commands?.lldb ?? []),
    ...(plan.sourceCommands?.lldb ?? []),
  ]);
  return {
    args: [
      ...['--source-quietly', '-o', `command source --silent-run true ${lldbWord(setup)}`],
      ...batchArguments(plan),
    ],
    env: launch.env,
    close: stdin.close,
  };
}
