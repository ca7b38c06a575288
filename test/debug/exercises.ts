// Work that fails only now and then. The default tests do a little of each, and `test/endurance/` a lot.
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { cliPath, commandFile, compileWasm, redwarf, tool } from '../support/index.js';
import { lineOf, workers } from './programs.js';
import { onTerminal } from './support.js';

/** Sets temporary breakpoints, one after another, in code that eight threads run. Gives the threads that stopped. */
export function temporaryBreakpoints(binary, count) {
  const [deposit, withdraw] = ['deposit', 'withdraw'].map((comment) => lineOf('relay/workers.c', comment));
  // Each third one is on another line, so that a thread's hit may be out of date by its turn.
  const lines = Array.from({ length: count }, (_, i) => (i % 3 === 2 ? withdraw : deposit));
  const batch = commandFile([
    ...[`tbreak workers.c:${lineOf('relay/workers.c', 'all started')}`, 'run', 'echo all started\\n'],
    ...lines.flatMap((line) => [`tbreak workers.c:${line}`, 'continue']),
  ]);
  const { stdout } = redwarf(['debug', workers(), '--debugger', tool(binary), '--batch', batch], {
    timeout: 3_000_000,
  });
  const text = stdout.slice(stdout.indexOf('all started\n'));
  expect(text.match(/^.*(signal|exited|error|warning|Cannot).*$/gim) ?? []).toEqual([]);
  const stops = [...text.matchAll(/Temporary breakpoint \d+, transact \(amount=[0-7]\) at .*:(\d+)$/gm)];
  expect(stops.map(([, line]) => Number(line))).toEqual(lines);
  return new Set(text.match(/^Thread \d+/gm));
}

const SPIN = 'relay/spin.c';
const PATIENCE_MS = 60_000;

/** How to reach an endless loop, and the command that then never ends by itself. */
export const ENDLESS = {
  continue: { setup: ['tbreak count', 'run count'], command: 'continue' },
  next: { setup: [`tbreak spin.c:${lineOf(SPIN, 'wait')}`, 'run'], command: 'next' },
  'a false condition': {
    setup: ['tbreak count', 'run count', `break spin.c:${lineOf(SPIN, 'count')} if step == 2`],
    command: 'continue',
  },
  'a false condition in Python': {
    setup: [
      ...['tbreak count', 'run count'],
      'python slow = type("Slow", (gdb.Function,), {"invoke": lambda _: sum(range(99999)) < 0})("slow")',
      `break spin.c:${lineOf(SPIN, 'count')} if $slow()`,
    ],
    command: 'continue',
  },
};

/** Presses Ctrl-C once for each run of a command, on a pseudo-terminal. */
export async function pressControlC(binary, { setup, command }, count) {
  const terminal = onTerminal(
    [cliPath, 'debug', compileWasm(SPIN), '--debugger', tool(binary)],
    (count + 1) * PATIENCE_MS,
  );
  const prompt = () => terminal.until(/\(gdb\) |\(y or n\) /, PATIENCE_MS);
  try {
    await prompt();
    // The hooks tell when the command is under way: before that, a press would only clear the line.
    const setUp = ['set height 0', 'python gdb.events.cont.connect(lambda _: due and print(due.pop(), flush=True))'];
    for (const line of ['python due = []', ...setUp, ...setup]) {
      terminal.type(`${line}\n`);
      await prompt();
    }
    for (let press = 0; press < count; press++) {
      terminal.type('python due.append("under" + " way")\n');
      await prompt();
      terminal.type(`${command}\n`);
      await terminal.until(/under way/, PATIENCE_MS);
      await setTimeout(20 + ((press * 37) % 100));
      terminal.type('\x03');
      const said = await prompt();
      // A call passes through the engine's table, as it would through a PLT.
      expect(said, `press ${press + 1}`).toMatch(
        /^\s*(\^C)?\s*Program received signal SIGINT, Interrupt\.\r\n.*(\d+\t|in V8 jump table)/s,
      );
    }
  } finally {
    terminal.close();
  }
}
