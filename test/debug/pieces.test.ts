// A structure of which the optimizer kept only some members.
import { expect, test } from 'vitest';
import { compileWasm } from '../support/index.js';
import { debugWasm } from './support.js';

function session(binary) {
  const module = compileWasm('debug/pieces.c', { opt: 'O2' });
  return debugWasm(module, ['b pieces.c:20', 'run', 'p whole', 'p half'], { binary });
}

test('GDB shows the members that are left', () => {
  const { said } = session('gdb');
  expect(said('p whole')).toContain("{tag = 7 '\\a', count = 8}");
  expect(said('p half')).toContain('{kept = 9, dropped = <optimized out>}');
});

test('LLDB never shows a lost member as zero, and padding is no loss', () => {
  const { said } = session('lldb');
  expect(said('p whole')).toMatch(/tag = '\\a',?\s+count = 8/);
  expect(said('p half')).toContain('DW_OP_bit_piece');
  expect(said('p half')).not.toContain('dropped =');
});
