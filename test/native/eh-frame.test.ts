import { spawn } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ehFrame } from '../../dist/transform/eh-frame.js';
import { transform } from '../../dist/transform/transform.js';
import { fixture, gdb, output, tempFolder, tool } from '../support/index.js';
import { singleStepCommand, stacksIn } from '../support/single-step.js';

const LOAD_ADDRESS = 0x2000_0000_00;
const row = (from, register, offset, saved?) => ({ from, cfa: { register, offset }, saved });

// A stub with a frame pointer calls a function that has none, and that overwrites the stub's. It calls the host back.
const CASES = {
  x86_64: {
    stub: 'push %rbp; mov %rsp, %rbp; sub $32, %rsp; call inner; leave; ret',
    stubRows: [row(0, 'rsp', 8), row(1, 'rsp', 16, { rbp: -16 }), row(4, 'rbp', 16, { rbp: -16 }), row(14, 'rsp', 8)],
    inner: 'push %rbp; xor %ebp, %ebp; call *%rdi; pop %rbp; ret',
    innerRows: [row(0, 'rsp', 8), row(1, 'rsp', 16, { rbp: -16 }), row(6, 'rsp', 8)],
    returns: [48 + 5, 13],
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
    returns: [48 + 12, 16],
  },
  riscv64: {
    stub:
      'addi sp, sp, -16; sd ra, 8(sp); sd s0, 0(sp); addi s0, sp, 16; jal inner; ld ra, 8(sp); ld s0, 0(sp); ' +
      'addi sp, sp, 16; ret',
    stubRows: [
      row(0, 'sp', 0),
      row(4, 'sp', 16),
      row(16, 's0', 0, { ra: -8, s0: -16 }),
      row(28, 'sp', 16),
      row(32, 'sp', 0),
    ],
    inner:
      'addi sp, sp, -16; sd ra, 0(sp); sd s0, 8(sp); li s0, 0; jalr a0; ld ra, 0(sp); ld s0, 8(sp); ' +
      'addi sp, sp, 16; ret',
    innerRows: [row(0, 'sp', 0), row(4, 'sp', 16), row(12, 'sp', 16, { ra: -16, s0: -8 }), row(32, 'sp', 0)],
    returns: [48 + 20, 20],
  },
};

function prepare(arch) {
  const { stub, stubRows, inner, innerRows, returns } = CASES[arch];
  const folder = tempFolder();
  const [object, code, table, host] = ['code.o', 'code', 'eh_frame', 'walk'].map((name) => join(folder, name));
  const input = `${stub}\n.org 48\ninner: ${inner}\n`;
  output('llvm-mc', [`-triple=${arch}-linux-gnu`, '-filetype=obj', '-o', object], { input });
  output('llvm-objcopy', ['-O', 'binary', '-j', '.text', object, code]);
  const map = {
    version: 1,
    arch,
    stubs: [{ name: 'entry', address: 0, size: 48, frame: stubRows }],
    functions: [
      { index: 0, address: 48, size: 40, offsets: [], frame: innerRows },
      { index: 1, address: 88, size: 4, offsets: [] },
    ],
  };
  const { bytes, entries } = ehFrame(map, { bias: LOAD_ADDRESS });
  writeFileSync(table, bytes);
  const stack = [...returns.map((offset) => `jit+${offset}\n`), 'main\n'];
  return { map, host, load: [code, String(LOAD_ADDRESS)], table, entries, stack };
}

describe.each(Object.keys(CASES))('%s', (arch) => {
  const { map, host, load, table, stack } = prepare(arch);
  output(`${arch}-linux-gnu-gcc`, ['-static', '-funwind-tables', fixture('unwind/walk.c'), '-o', host]);

  test("libgcc's _Unwind_Backtrace walks through JIT code only once its table is registered", () => {
    const walk = (...args) => (arch === 'x86_64' ? output(host, args) : output(`qemu-${arch}`, [host, ...args]));
    expect(walk(...load, table)).toBe(stack.join(''));
    expect(walk(...load)).toBe(stack[0]);
  });

  test('GDB unwinds by the same rows at every instruction', async () => {
    const wasm = output('wat2wasm', ['-', '--debug-names', '--output=-'], {
      input: Buffer.from('(module (func $inner) (func))'),
      encoding: 'buffer',
    });
    const [image, socket] = [`${host}.elf`, `${host}.socket`];
    writeFileSync(image, transform(wasm, map).elf);
    const emulator = spawn(tool(`qemu-${arch}`), ['-g', socket, host, ...load], { stdio: 'ignore' });
    onTestFinished(() => void emulator.kill('SIGKILL'));
    await vi.waitUntil(() => existsSync(socket), { timeout: 60_000 });
    const commands = [
      `target remote ${socket}`,
      `add-symbol-file ${image} -o ${LOAD_ADDRESS}`,
      'break load',
      'continue',
      'finish',
      `tbreak *${LOAD_ADDRESS}`,
      'continue',
      singleStepCommand({ over: 'callback' }),
    ];
    const { stdout, stderr } = gdb(commands, [host], { debugger: 'gdb-multiarch' });
    const backtraces = stacksIn(stdout).map((frames) => frames.map(({ name }) => name).join(' '));
    const count = (code) => code.split(';').length;
    const expected = { 'entry main': count(CASES[arch].stub), 'inner entry main': count(CASES[arch].inner) };
    const seen = {};
    for (const backtrace of backtraces) seen[backtrace] = (seen[backtrace] ?? 0) + 1;
    expect(seen, stderr).toEqual(expected);
  });
});

test("LLVM's libunwind takes the entries one by one", () => {
  const { host, load, table, entries, stack } = prepare('x86_64');
  output('clang', ['--rtlib=libgcc', fixture('unwind/walk.c'), '-l:libunwind.a', '-o', host]);
  expect(entries).toHaveLength(2);
  expect(output(host, [...load, table, ...entries.map(String)])).toBe(stack.join(''));
});
