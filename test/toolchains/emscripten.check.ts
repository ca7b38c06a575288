// Builds for which Emscripten first compiles more of its libraries.
import { describe, expect, test } from 'vitest';
import { crew, marked, tickets, till } from './builds.js';
import { at, testExceptionMode } from './emscripten-cases.js';
import { DEBUGGERS, session, walk } from './support.js';

describe('exceptions in Wasm', () => {
  testExceptionMode('Wasm', DEBUGGERS);

  test.each(DEBUGGERS)("%s's next over a call that throws ends in the handler", (binary) => {
    const { places, log } = walk(binary, [tickets('Wasm')], at('overbook'), ['next']);
    expect(places, log).toEqual([at(binary === 'gdb' ? 'caught' : 'catch')]);
  });
});

describe('exceptions through JavaScript', () => testExceptionMode('JavaScript', ['gdb18']));

test.each(DEBUGGERS)("%s's next ends in the caller that an exception or longjmp comes to", (binary) => {
  const thrown = walk(binary, [tickets('JavaScript')], at('throw'), ['next']);
  expect([at('call take'), at('call take', 2)], thrown.log).toContain(thrown.places[0]);
  const jumped = walk(binary, [tickets('JavaScript')], at('give up', 1), ['next']);
  expect([at('attempt'), at('call give up')], jumped.log).toContain(jumped.places[0]);
});

test.each(DEBUGGERS)('%s steps into calls that main and side modules make through invoke_*', (binary) => {
  for (const [file, name, callee] of [
    ['till.c', 'halved', 'till.c'],
    ['till.c', 'guarded', 'plugin.c'],
    ['plugin.c', 'counted', 'plugin.c'],
  ]) {
    const { places, log } = walk(binary, [till()], marked(file, `call ${name}`), ['step']);
    expect(places[0]?.split(':')[0], log).toBe(callee);
    expect(log).toMatch(RegExp(`${name} ?\\(amount=`));
  }
});

test("GDB keeps a watchpoint on a side module's global", () => {
  const log = session('gdb', [till()], ['tbreak surcharge', 'run', 'watch refunds', 'continue']);
  expect(log).toMatch(/Old value = 0\nNew value = [1-9].*counted/s);
});

test.each(DEBUGGERS)('%s stops in each pthread, with its own values and the shared ones', (binary) => {
  const inEach = ['p own', 'p shift->hours', 'p worked', 'p latest == shift', 'step'];
  const commands = [`b ${marked('crew.c', 'work')}`, 'run', ...inEach, 'continue', ...inEach, 'continue'];
  const log = session(binary, [crew()], commands);
  const values = Array.from(log.matchAll(/^(?:\$\d+ =|\((?:int|bool)\)) (\w+)$/gm), ([, it]) =>
    it.replace('true', '1'),
  );
  expect(['3 3 0 1 5 5 6 1', '5 5 0 1 3 3 10 1'], log).toContain(values.join(' '));
  expect(log).toMatch(/doubled ?\(hours=\d\).*doubled ?\(hours=\d\).*worked 16/s);
});

test('GDB survives a watchpoint where no frame tells which memory is meant', () => {
  const log = session('gdb', [crew()], ['tbreak __main_wrapper', 'run', 'watch worked', 'delete', 'continue']);
  expect(log).toContain('worked 16');
});

test('a watchpoint from the main thread sees both pthreads in GDB', () => {
  const log = session('gdb', [crew()], ['tbreak main', 'run', 'watch worked', 'continue', 'continue']);
  expect(log).toMatch(/breakpoint 1, main \(\) at .*crew.c/);
  expect(log).toMatch(/New value = (6|10)\n.*New value = 16\n/s);
});

test.each(DEBUGGERS)('%s steps through side modules', (binary) => {
  const [start, inner] = [marked('till.c', 'call surcharge'), marked('plugin.c', 'call round up')];
  const { places, log } = walk(binary, [till()], start, ['step', 'next', 'step', 'finish', 'next', 'next']);
  const [callee, last] = [marked('plugin.c', 'surcharge'), marked('rounding.c', 'round up')];
  expect(places.slice(0, 4), log).toEqual([callee, inner, last, inner]);
  expect(places.slice(4), log).toContain(marked('till.c', 'print'));
});
