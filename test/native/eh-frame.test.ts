import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ehFrame } from '../../transform/eh-frame.js';
import { fixture, output, tempFolder } from '../support/index.js';

const LOAD_ADDRESS = 0x2000_0000_00;
const row = (from, register, offset, saved?) => ({ from, cfa: { register, offset }, saved });

// A stub with a frame pointer calls a function that has none, and that overwrites the stub's. It calls the host back.
const CASES = {
  x86_64: {
    stub: 'push %rbp; mov %rsp, %rbp; sub $32, %rsp; call inner; leave; ret',
    stubRows: [row(0, 'rsp', 8), row(1, 'rsp', 16, { rbp: -16 }), row(4, 'rbp', 16, { rbp: -16 }), row(14, 'rsp', 8)],
    inner: 'push %rbp; xor %ebp, %ebp; call *%rdi; pop %rbp; ret',
    innerRows: [row(0, 'rsp', 8), row(1, 'rsp', 16, { rbp: -16 }), row(6, 'rsp', 8)],
    returns: [32 + 5, 13],
  },
  aarch64: {
    stub: 'stp x29, x30, [sp, -16]!; mov x29, sp; sub sp, sp, 32; bl inner; mov sp, x29; ldp x29, x30, [sp], 16; ret',
    stubRows: [
      row(0, 'sp', 0),
      row(4, 'sp', 16, { x29: -16, x30: -8 }),
      row(8, 'x29', 16, { x29: -16, x30: -8 }),
      row(24, 'sp', 0),
    ],
    inner: 'stp x29, x30, [sp, -48]!; mov x29, 0; blr x0; ldp x29, x30, [sp], 48; ret',
    innerRows: [row(0, 'sp', 0), row(4, 'sp', 48, { x29: -48, x30: -40 }), row(16, 'sp', 0)],
    returns: [32 + 12, 16],
  },
  riscv64: {
    stub: 'addi sp, sp, -16; sd ra, 8(sp); sd s0, 0(sp); addi s0, sp, 16; jal inner; ld ra, 8(sp); ld s0, 0(sp); j leave',
    stubRows: [row(0, 'sp', 0), row(4, 'sp', 16), row(16, 's0', 0, { ra: -8, s0: -16 }), row(28, 'sp', 16)],
    inner:
      'addi sp, sp, -16; sd ra, 0(sp); sd s0, 8(sp); li s0, 0; jalr a0; ld ra, 0(sp); ld s0, 8(sp); ' +
      'leave: addi sp, sp, 16; ret',
    innerRows: [row(0, 'sp', 0), row(4, 'sp', 16), row(12, 'sp', 16, { ra: -16, s0: -8 }), row(32, 'sp', 0)],
    returns: [32 + 20, 20],
  },
};

function prepare(arch) {
  const { stub, stubRows, inner, innerRows, returns } = CASES[arch];
  const folder = tempFolder();
  const [object, code, table, host] = ['code.o', 'code', 'eh_frame', 'walk'].map((name) => join(folder, name));
  const input = `${stub}\n.org 32\ninner: ${inner}\n`;
  output('llvm-mc', [`-triple=${arch}-linux-gnu`, '-filetype=obj', '-o', object], { input });
  output('llvm-objcopy', ['-O', 'binary', '-j', '.text', object, code]);
  const map = {
    version: 1,
    arch,
    stubs: [{ name: 'entry', address: 0, size: 32, frame: stubRows }],
    functions: [
      { index: 0, address: 32, size: 40, offsets: [], frame: innerRows },
      { index: 1, address: 72, size: 4, offsets: [] },
    ],
  };
  const { bytes, entries } = ehFrame(map, { bias: LOAD_ADDRESS });
  writeFileSync(table, bytes);
  const stack = [...returns.map((offset) => `jit+${offset}\n`), 'main\n'];
  return { host, load: [code, String(LOAD_ADDRESS)], table, entries, stack };
}

describe.each(Object.keys(CASES))('_Unwind_Backtrace of libgcc on %s', (arch) => {
  test('walks through JIT code only once its table is registered', () => {
    const { host, load, table, stack } = prepare(arch);
    output(`${arch}-linux-gnu-gcc`, ['-static', '-funwind-tables', fixture('unwind/walk.c'), '-o', host]);
    const walk = (...args) => (arch === 'x86_64' ? output(host, args) : output(`qemu-${arch}`, [host, ...args]));
    expect(walk(...load, table)).toBe(stack.join(''));
    expect(walk(...load)).toBe(stack[0]);
  });
});

test("LLVM's libunwind takes the entries one by one", () => {
  const { host, load, table, entries, stack } = prepare('x86_64');
  output('clang', ['--rtlib=libgcc', fixture('unwind/walk.c'), '-l:libunwind.a', '-o', host]);
  expect(entries).toHaveLength(2);
  expect(output(host, [...load, table, ...entries.map(String)])).toBe(stack.join(''));
});
