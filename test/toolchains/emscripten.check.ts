// Builds for which Emscripten first compiles more of its libraries.
import { describe, expect, test } from 'vitest';
import { marked, tickets, till } from './builds.js';
import { at, testExceptionMode } from './emscripten-cases.js';
import { DEBUGGERS, walk } from './support.js';

describe('exceptions in Wasm', () => {
  testExceptionMode('Wasm', DEBUGGERS);

  test("GDB's next over a call that throws ends in the handler", () => {
    const { places, log } = walk('gdb', [tickets('Wasm')], at('overbook'), ['next']);
    expect(places, log).toEqual([at('caught')]);
  });
});

describe('exceptions through JavaScript', () => testExceptionMode('JavaScript', ['gdb18']));

test.each(DEBUGGERS)('%s steps through side modules', (binary) => {
  const [start, inner] = [marked('till.c', 'call surcharge'), marked('plugin.c', 'call round up')];
  const { places, log } = walk(binary, [till()], start, ['step', 'next', 'step', 'finish', 'next', 'next']);
  const [callee, last] = [marked('plugin.c', 'surcharge'), marked('rounding.c', 'round up')];
  expect(places.slice(0, 4), log).toEqual([callee, inner, last, inner]);
  expect(places.slice(4), log).toContain(marked('till.c', 'print'));
});
