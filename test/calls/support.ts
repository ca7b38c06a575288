import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { debugPlain, debugWasm, type Session } from '../debug/support.js';
import { compileNative, fixture } from '../support/index.js';

/** `FILE:LINE` of the line that has this comment. */
export function lineOf(source: string, comment: string): string {
  const lines = readFileSync(fixture(source), 'utf8').split('\n');
  return `${source.split('/').at(-1)}:${lines.findIndex((line) => line.endsWith(`// ${comment}`)) + 1}`;
}

/** What a command printed, without what differs between any two builds. */
export const answer = (session: Session, command: string, nth = 0): string =>
  session
    .said(command, nth)
    .replace(/^\(lldb\) .*\n?/gm, '')
    .replace(/0x[\da-f]+/g, '0x')
    .replace(/\$\d+/g, '$')
    .trim();

interface Plan {
  binary: string;
  engine: string;
  stop?: string;
  /** Each must give the native build's answer. */
  compared: string[];
  /** They follow, in the guest alone. */
  more?: string[];
}

/** Runs both builds as far as the caller of `stop_here`, compares their answers, and gives the guest's session. */
export function compareWithNative(source: string, { binary, engine, stop = 'stop_here', compared, more = [] }: Plan) {
  const commands = [`b ${stop}`, 'run', 'up', ...compared];
  const native = debugPlain([compileNative(source)], commands, { binary });
  const guest = debugWasm(source, [...commands, ...more], { binary, flags: ['--engine', engine] });
  for (const command of compared) {
    expect.soft(answer(native, command), command).toMatch(command.startsWith('p') ? /^(\$ = |\()/ : /^$/);
    expect.soft(answer(guest, command), command).toBe(answer(native, command));
  }
  return guest;
}
