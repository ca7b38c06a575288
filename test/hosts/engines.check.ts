import { describe, expect, test } from 'vitest';
import { findProgram } from '../../dist/src/engines/shared/tools.js';
import { debugWasm } from '../debug/support.js';
import { expectInterrupts, expectSameSurroundings, expectSession, expectStopsAtTraps } from './command-cases.js';
import { at, stock, withEngine } from './support.js';

/** No registry has it. */
const iwasm = findProgram('iwasm') ? ['iwasm'] : [];

describe.each(['wasmer', 'wazero', ...iwasm, 'deno', 'bun'])('%s', (engine) => {
  test('a session', () => expectSession(engine));
  test('traps', () => expectStopsAtTraps(engine, /deno|bun/.test(engine) ? ['divide', 'far', 'abort'] : undefined));
  test('Ctrl-C', () => expectInterrupts(engine));
});

describe.each(['wasmer', 'wazero'])('%s', (engine) => {
  test('the program sees what it does without us', () => expectSameSurroundings(engine));

  test('LLDB', () => {
    const commands = [`b ${at('weigh')}`, 'run', 'p crate->below->weight', 'continue'];
    const { stdout } = debugWasm(stock(), commands, {
      binary: 'lldb',
      flags: ['--engine', engine],
      env: withEngine(engine),
    });
    expect(stdout).toMatch(/\(int\) 11\n.*total 33.*status = 33/s);
  });
});
