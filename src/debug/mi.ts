// A front end sets GDB up as for a native program. A few of its commands would undo the session, or miss the relay.
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import type { Invocation, Plan } from './plan.js';
import { shellWord } from './shell.js';

/** An optional token, and the command ("GDB/MI Input Syntax" in GDB's manual). */
const COMMAND = /^(\d*)(.*)$/s;
const SETS_TERMINAL = /^-(?:inferior-tty-set|gdb-set inferior-tty)(?: +"?([^"]*)"?)?\s*$/;
const LOADS_PROGRAM = /^-file-(exec-and-symbols|exec-file|symbol-file)\b/;
const SETS_NON_STOP = /^-gdb-set non-stop\b/;
/** It does nothing, and answers `^done`. */
const NOTHING = '-gdb-set breakpoint pending on';

/** Without a terminal, the program must not read the commands. */
const redirections = (tty?: string): string => (tty ? `<${shellWord(tty)} >${shellWord(tty)} 2>&1` : '</dev/null');

function adapted(command: string, { launch, relay }: Plan): string {
  const terminal = SETS_TERMINAL.exec(command);
  if (terminal) launch.redirections = redirections(terminal[1]);
  return LOADS_PROGRAM.test(command) || (relay && SETS_NON_STOP.test(command)) ? NOTHING : command;
}

async function* commands(plan: Plan): AsyncGenerator<string> {
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
    const [, token, command] = COMMAND.exec(line) as string[];
    yield `${token}${adapted(command, plan)}\n`;
  }
}

export function overMi(invocation: Invocation, plan: Plan): Invocation {
  const tty = plan.frontEnd?.tty;
  plan.launch.redirections = redirections(tty);
  return {
    ...invocation,
    args: [...(tty ? [`--tty=${tty}`] : []), ...invocation.args],
    input: Readable.from(commands(plan)),
    close() {
      process.stdin.destroy();
      return invocation.close?.();
    },
  };
}
