import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { debugWasm } from '../debug/support.js';
import { sqliteWasm } from '../support/sqlite.js';
import { scaled } from './scale.js';

const count = scaled(500);

test(`${count} launches on SQLite, half from the cache, reach a first breakpoint`, async () => {
  const module = sqliteWasm('O0');
  const failures = [];
  for (let launch = 0; launch < count; launch++) {
    const binary = launch % 2 === 0 ? 'gdb' : 'gdb18';
    const env = launch % 4 < 2 ? {} : { REDWARF_CACHE: 'off' };
    const { said, status, stdout, stderr } = debugWasm(module, ['break openDatabase', 'run'], { binary, env });
    const stopped = /^Breakpoint 1, openDatabase \(zFilename=0x\w+ ":memory:", /m.test(said('run'));
    if (!stopped || status !== 0) failures.push({ launch, binary, status, stdout, stderr });
    // Lets the test runner hear from this process.
    await setImmediate();
  }
  expect(failures).toEqual([]);
});
