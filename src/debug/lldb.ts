import { execFileSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isatty } from 'node:tty';
import { type Invocation, type Plan, scratchFile, shippedScript } from './plan.js';

const SKIP_HOST_DEBUG_FILES = [
  'settings set symbols.enable-external-lookup false',
  'settings set target.preload-symbols false',
];

/** Nothing is special inside single quotes. */
function lldbWord(text: string): string {
  return `'${text.replaceAll("'", `'"'"'`)}'`;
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
  return { commands: [`settings set target.input-path ${lldbWord(fifo)}`], close: () => copier.kill() };
}

function batchArguments(plan: Plan): string[] {
  if (plan.batch === undefined) return [];
  const script = lldbWord(scratchFile(plan, 'batch.lldb', [plan.batch]));
  return ['--batch', '-o', `command source --stop-on-error false --stop-on-continue false ${script}`];
}

export function lldbInvocation(plan: Plan): Invocation {
  const { launch } = plan;
  const script = shippedScript('redwarf_lldb.py');
  const stdin = forwardStdin(plan);
  const before = scratchFile(plan, 'before.lldb', plan.showHost ? [] : SKIP_HOST_DEBUG_FILES);
  const setup = scratchFile(plan, 'setup.lldb', [
    ...(existsSync(script) ? [`command script import ${lldbWord(script)}`] : []),
    ...stdin.commands,
    ...(launch.commands?.lldb ?? []),
    ...(plan.sourceCommands?.lldb ?? []),
  ]);
  return {
    args: [
      ...['--source-quietly', '-S', before, '-s', setup],
      ...batchArguments(plan),
      ...['--', launch.program, ...launch.args, ...plan.args],
    ],
    env: launch.env,
    close: stdin.close,
  };
}
