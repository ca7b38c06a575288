// One thread may take a fatal signal while the relay collects another's stop. That shows only on a busy machine.
import { expect, test } from 'vitest';
import { nativeSessionArguments, onTerminal } from '../debug/support.js';
import { compileNative } from '../support/index.js';
import { scaled } from './scale.js';

const AT_ONCE = 5;
const rounds = scaled(30);

async function outcome(program) {
  const terminal = onTerminal(nativeSessionArguments({ launch: { program, args: [], containsGuest: true } }));
  const after = (keys, pattern = /\(gdb\) /) => {
    terminal.type(keys);
    return terminal.until(pattern);
  };
  try {
    await after('');
    await after('run wait\n', /waiting/);
    await after('\x03');
    // The program gets this one too, and takes it when it next runs.
    await after('\x03');
    return /Program \w+.*/.exec(await after('signal SIGTERM\n'))?.[0].trim();
  } finally {
    terminal.close();
  }
}

test(`${rounds * AT_ONCE} programs end of a signal, with no stop on the way`, async () => {
  const program = compileNative('relay/host.c', { flags: ['-fno-pie'], linkFlags: ['-no-pie'] });
  const outcomes = [];
  for (let round = 0; round < rounds; round++)
    outcomes.push(...(await Promise.all(Array.from({ length: AT_ONCE }, () => outcome(program)))));
  expect([...new Set(outcomes)]).toEqual(['Program terminated with signal SIGTERM, Terminated.']);
});
