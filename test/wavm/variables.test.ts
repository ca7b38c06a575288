import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { shadowOperands } from '../../dist/src/engines/wavm/shadow.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { compileWasm, gdb, lldb, output, redwarf, tool } from '../support/index.js';
import { guest, inTemp, lineOf, link, objectIn, produce, saved } from './support.js';

const standIn = join(import.meta.dirname, 'stand-in.js');
const tools = ['--wavm', standIn, '--llc', tool('llc')];
const pinnedProgram = (module) => link(module, objectIn(produce('wavm-compile', [module, ...tools])));
const printed = (text) => [...text.matchAll(/^\$\d+ = (.*)/gm)].map(([, value]) => value);

describe('wavm-compile', () => {
  const program = pinnedProgram(guest());
  const stop = `guest.c:${lineOf('weighed')}`;

  test('GDB shows arguments, locals and globals in two frames, and can change them', () => {
    const { stdout } = gdb(
      [
        ...[`break ${stop} if factor == 3`, 'run', 'p *pair', 'p weight', 'p total'],
        ...['up', 'p i', 'p count', 'p pair', 'down', 'set var weight = 1000', 'continue'],
      ],
      [program],
    );
    const pair = '{left = 3, right = 4}';
    expect(printed(stdout)).toEqual([pair, '13', '110', '1', '3', pair]);
    expect(stdout).toContain('reported 10\nreported 1000\nreported 16\nreturned 1126\n');
  });

  test('GDB steps into a call and out again, line by line', () => {
    const [call, weighed] = [lineOf('call'), lineOf('weighed')];
    const { stdout } = gdb([`tbreak guest.c:${call}`, 'run', 'step', ...Array(6).fill('next')], [program]);
    const lines = stdout.match(/^\d+(?=\t)/gm).map(Number);
    expect(lines.slice(0, 4)).toEqual([call, weighed - 1, weighed, weighed + 1]);
    expect(lines).toContain(lineOf('add'));
  });

  test('LLDB shows them too', () => {
    const { stdout } = lldb([`b ${stop}`, 'run', 'v factor weight', 'up', 'v count pair'], [program]);
    expect(stdout).toMatch(/factor = 2\n.*weight = 10\n[\s\S]*count = 3\n.*pair = \(left = 3, right = 4\)/);
  });

  test('an optimized module shows a variable that is only on the operand stack', () => {
    const module = guest('O2');
    expect(output('llvm-dwarfdump', ['--name=weight', module])).toContain('DW_OP_WASM_location 0x2');
    const { stdout } = gdb(
      [`break guest.c:${lineOf('add')}`, 'run', 'p weight', 'continue', 'p weight'],
      [pinnedProgram(module)],
    );
    expect(printed(stdout)).toEqual(['10', '13']);
  });

  test.each([
    [['--wavm', '/nonexistent/wavm'], 3, 'name it with --wavm'],
    [['--wavm', standIn, '--llc', tool('false')], 3, '--llc'],
    [['--wavm', tool('false')], 1, 'wavm compile failed'],
  ])('%s fails with a message', (flags, status, message) => {
    const result = redwarf(['wavm-compile', guest(), '-o', inTemp('out'), ...flags]);
    expect(result).toMatchObject({ status, stderr: expect.stringContaining(message) });
  });
});

describe('copying operands into locals', () => {
  const shadowed = (bytes) => shadowOperands(new WasmModule(bytes)).bytes;

  test('keeps the results of code with several values, block parameters and dead code', async () => {
    const text = `(module
      (func $pair (param i32) (result i64 f64 i32) i64.const 7 f64.const 0.5 local.get 0)
      (func (export "f") (param i32) (result i64 f64 i32)
        local.get 0
        loop (param i32) (result i32) i32.const 2 i32.sub local.tee 0 local.get 0 i32.const 0 i32.gt_s br_if 0 end
        if (result i32) i32.const 4 else i32.const 5 br 0 i32.add end
        call $pair)
      (func (export "g") (param externref) (result externref i32) local.get 0 i32.const 1))`;
    const path = inTemp('values.wasm');
    output('wat2wasm', ['-', '-o', path], { input: text });
    const { f, g } = (await WebAssembly.instantiate(shadowed(readFileSync(path)))).instance.exports;
    expect([f(5), f(6), g('x')]).toEqual([
      [7n, 0.5, 4],
      [7n, 0.5, 5],
      ['x', 1],
    ]);
  });

  test("leaves a C library's code valid", () => {
    const source = saved('print.c', '#include <stdio.h>\nint main(int n, char **v) { printf("%f %s", n / 3.0, *v); }');
    expect(WebAssembly.validate(shadowed(readFileSync(compileWasm(source, { opt: 'O2' }))))).toBe(true);
  });
});
