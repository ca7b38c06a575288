// What holds in both of Emscripten's modes of exceptions.
import { expect, test } from 'vitest';
import { compileNative, run } from '../support/index.js';
import { marked, tickets } from './builds.js';
import { session, walk } from './support.js';

export const at = (mark, below = 0) => marked('tickets.cpp', mark).replace(/\d+$/, (line) => `${Number(line) + below}`);

const CATCH = { gdb: ['catch throw', 'catch catch'], lldb: ['breakpoint set -E c++ -w true -h true'] };

export function testExceptionMode(mode, debuggers) {
  test.each(debuggers)('%s steps into calls in a try block, and back out', (binary) => {
    // As natively, LLDB stops as soon as a step has returned.
    const returned = binary === 'lldb' ? [['next', at('call book')]] : [];
    const route = [
      ['step', at('book')],
      ['next', at('call take')],
      ['step', at('take')],
      ['finish', at('call take')],
      ['next', at('call take', 1)],
      ['next', at('call take', 2)],
      ...returned,
      ['next', at('call price')],
      ['step', at('price')],
      ['finish', at('call price')],
      ['next', at('overbook')],
    ];
    const { places, log } = walk(
      binary,
      [tickets(mode)],
      at('call book'),
      route.map(([command]) => command),
    );
    expect(places, log).toEqual(route.map(([, place]) => place));
    expect(log).toMatch(/(Value returned is|Return value: \(int\)) \$\d+ = 6$/m);
  });

  test.each(debuggers)('%s stops at a throw, its handler and a failed assertion', (binary) => {
    const isGdb = binary.startsWith('gdb');
    const commands = [
      ...CATCH[isGdb ? 'gdb' : 'lldb'],
      'run',
      'up',
      'p seats',
      'continue',
      'up',
      'continue',
      'p expected + left',
    ];
    const log = session(binary, [tickets(mode), '--', 'assert'], commands);
    const expected = [at('throw'), '[=)] 20\n', 'released 20', at('catch'), at('assert'), '[=)] 9\n'];
    expect(log).toMatch(RegExp(expected.join('.*'), 's'));
    expect(log).toContain('Assertion failed');
  });

  test('an abort stops once, and the program then ends as it does alone', () => {
    const alone = run(process.execPath, [tickets(mode), 'b']);
    const log = session('gdb', [tickets(mode), '--', 'b'], ['run', 'continue']);
    expect(log).toMatch(RegExp(`in audit .*${at('abort')}.*exited with code 0${alone.status}`, 's'));
    expect(log).toContain(/^RuntimeError: .*/m.exec(alone.stderr)[0]);
  });

  test('the program prints what its native build does', () => {
    const native = run(compileNative('toolchains/tickets.cpp', { flags: ['-fexceptions'] }));
    expect(session('gdb', [tickets(mode)], ['run'])).toContain(native.stdout);
  });
}
