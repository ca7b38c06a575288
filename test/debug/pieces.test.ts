// A structure of which the optimizer kept only some members.
import { expect, test } from 'vitest';
import { compileWasm } from '../support/index.js';
import { debugWasm } from './support.js';

function session(binary, ...more) {
  const module = compileWasm('debug/pieces.c', { opt: 'O2' });
  return debugWasm(module, ['b pieces.c:20', 'run', 'p whole', 'p half', ...more], { binary });
}

test('GDB shows the members that are left', () => {
  const { said } = session('gdb');
  expect(said('p whole')).toContain("{tag = 7 '\\a', count = 8}");
  expect(said('p half')).toContain('{kept = 9, dropped = <optimized out>}');
});

test('LLDB shows them too, and never a lost member as zero', () => {
  const lost = ['p half.dropped + 1', 'expression half.dropped', 'p half.kept = 3', 'x/8xb &half', 'p sizeof half'];
  const { said } = session('lldb', 'v half', 'v half.kept', 'p half.kept * 2', ...lost);
  expect(said('p whole')).toMatch(/tag = '\\a',?\s+count = 8/);
  for (const command of ['p half', 'v half'])
    expect(said(command)).toMatch(/\(pair\).*kept = 9,?\s+dropped = <optimized out>/s);
  expect(said('v half.kept')).toMatch(/kept = 9$/m);
  expect(said('p half.kept * 2')).toMatch(/ 18$/m);
  for (const command of lost) expect(said(command)).toContain('error: ');
});
