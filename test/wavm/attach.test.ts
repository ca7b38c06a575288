import { chmodSync, copyFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { gdb, lldb, output, redwarf, run } from '../support/index.js';
import {
  compileObject,
  guest,
  guestSource,
  inTemp,
  lineOf,
  link,
  objectIn,
  precompiled,
  produce,
  saved,
} from './support.js';
import { compareFrames } from './symbolize.js';

const module = guest();
const object = compileObject(module);
const attached = produce('attach', [module, object]);
const machineCode = (path) => output('llvm-objdump', ['-d', '-r', path]).replace(/.*file format.*/, '');

function expectSameFrames(files) {
  const rows = compareFrames(files);
  expect(rows.filter(({ expected }) => /^weigh:.* < run:/.test(expected)).length).toBeGreaterThan(3);
  expect(rows.filter(({ expected, actual }) => expected !== actual)).toEqual([]);
}

describe("an object with WAVM's conventions", () => {
  test.each([
    ['O0', 'x86_64-linux-gnu'],
    ['O2', 'x86_64-linux-gnu'],
    ['O0', 'aarch64-linux-gnu'],
  ])('names the source frames at each instruction (%s, %s)', (opt, triple) => {
    const module = guest(opt);
    const compiled = compileObject(module, { triple });
    const attached = produce('attach', [module, compiled]);
    expectSameFrames({ module, compiled, attached });
    expect(machineCode(attached)).toBe(machineCode(compiled));
    expect(output('llvm-dwarfdump', ['--verify', attached])).toContain('No errors.');
  });

  const program = link(module, attached);

  test('GDB stops in an inlined function, shows it under its own name and steps out of it', () => {
    const commands = [`break guest.c:${lineOf('weighed')}`, 'run', 'bt', 'delete', 'finish', 'next', 'continue'];
    const { stdout } = gdb(commands, [program]);
    expect(stdout).toMatch(new RegExp(`#0 .*weigh \\(pair=<optimized out>.*guest.c:${lineOf('weighed')}\n`));
    expect(stdout).toMatch(new RegExp(`#1 .*run \\(.*guest.c:${lineOf('call')}\n#2 .* main `));
    expect(stdout).toContain('// add\n');
    expect(stdout).toContain('reported 10\nreported 13\nreported 16\nreturned 139\n');
  });

  test('no empty code section is left for WAVM to put at address 0', () => {
    expect(output('readelf', ['-SW', attached])).not.toMatch(/ \.text /);
  });

  test('a global that cannot be found is optimized out, not taken from the host', () => {
    const host = link(module, attached, { flags: [saved('total.c', 'int total = 5;')] });
    expect(gdb(['break run', 'run', 'p total'], [host]).stdout).toContain('$1 = <optimized out>');
  });

  test('a function keeps its name and line when inlined into one that has no DWARF', () => {
    const module = guest('O0', [], ['-DRUN_ATTRIBUTE=nodebug']);
    const host = link(module, produce('attach', [module, compileObject(module)]));
    const { stdout } = gdb(['break weigh', 'run', 'continue', 'bt'], [host]);
    expect(stdout).toMatch(/#0 .*weigh \(.*guest.c:1[456]\n#1 .*run \(\)/);
  });

  test('LLDB shows the same frames', () => {
    const { stdout } = lldb([`b guest.c:${lineOf('weighed')}`, 'run', 'bt'], [program]);
    expect(stdout).toMatch(new RegExp(`#0: .*\\[inlined\\] weigh.* at guest.c:${lineOf('weighed')}`));
    expect(stdout).toMatch(new RegExp(`#1: .*\`run.* at guest.c:${lineOf('call')}`));
  });

  test('inside a precompiled module, only the object changes', () => {
    const out = produce('attach', [module, precompiled(module, object)]);
    expect(readFileSync(objectIn(out))).toEqual(readFileSync(attached));
    expect(output('wasm2wat', [out])).toBe(output('wasm2wat', [module]));
  });
});

describe('another LLVM-based compiler', () => {
  test.each(['ordinals', 'code-offsets', 'file-offsets'])('whose lines are %s', (lines) => {
    const prefix = 'aot_';
    const compiled = link(module, compileObject(module, { prefix, lines }), { prefix, flags: ['-g'] });
    const attached = produce('attach', [module, compiled, '--symbol-prefix', prefix, '--line-numbers', lines]);
    expectSameFrames({ module, compiled, attached, prefix, lines });
    const { stdout } = gdb(['break functionImport0', 'run', 'bt'], [attached]);
    expect(stdout).toMatch(/#0 .*value=10\) at .*host.c.*\n#1 .*weigh .*guest.c.*\n#2 .*run .*\n#3 .*main .*host.c/);
  });

  test('with the wrong convention is refused', () => {
    const compiled = compileObject(module, { prefix: 'aot_', lines: 'file-offsets' });
    expect(redwarf(['map', module, compiled, '--symbol-prefix', 'aot_']).stderr).toContain('names no instruction');
  });
});

describe('the commands', () => {
  test('map writes a map that transform takes, packed or not', () => {
    const [plain, packed] = [[], ['--packed']].map((flags) => produce('map', [module, object, ...flags]));
    const { functions } = JSON.parse(readFileSync(plain, 'utf8'));
    expect(functions[1].inlines).toMatchObject([{ function: 1 }]);
    expect(functions[1].offsets).toBeInstanceOf(Array);
    const [first, second] = [plain, packed].map((map) => readFileSync(produce('transform', [module, '--map', map])));
    expect(first.equals(second)).toBe(true);
  });

  test('attach reports what is missing and how to get it', () => {
    const report = inTemp('report.json');
    produce('attach', [module, object, '--report', report]);
    expect(JSON.parse(readFileSync(report, 'utf8')).notes.join()).toContain('redwarf wavm-compile');
  });

  test('attach may replace its input, which keeps its mode and survives a failure', () => {
    const path = inTemp('in place.o');
    copyFileSync(object, path);
    chmodSync(path, 0o751);
    expect(redwarf(['attach', guest('O2'), path, '-o', path]).status).toBe(1);
    expect(readFileSync(path)).toEqual(readFileSync(object));
    expect(redwarf(['attach', module, path, '-o', path]).status).toBe(0);
    expect(readFileSync(path)).toEqual(readFileSync(attached));
    expect(statSync(path).mode & 0o777).toBe(0o751);
  });

  test('no output may replace the module, and only OUT the artifact', () => {
    const [wasm, compiled] = [saved('m.wasm', readFileSync(module)), saved('m.o', readFileSync(object))];
    for (const args of [
      ['attach', wasm, compiled, '-o', wasm],
      ['attach', wasm, compiled, '-o', inTemp('out'), '--report', compiled],
      ['map', wasm, compiled, '-o', compiled],
    ]) {
      expect(redwarf(args)).toMatchObject({ status: 2, stderr: expect.stringContaining('is an input') });
    }
  });

  const stripped = () => {
    const path = inTemp('stripped.o');
    run('llvm-objcopy', ['--strip-debug', object, path]);
    return path;
  };
  const otherConstant = () => guest('O0', ['-Wl,--global-base=2048']);

  test.each([
    ['an object of another module', () => [guest('O2'), object], 'compiled from another module'],
    [
      'a precompiled module of another',
      () => [module, precompiled(otherConstant(), object)],
      'the code of run differs',
    ],
    ['a stripped object', () => [module, stripped()], 'no address map'],
    ['its own output', () => [module, attached], 'an earlier attach'],
    ['a truncated object', () => [module, saved('cut.o', readFileSync(object).subarray(0, 900))], 'cut short'],
    ['a text file', () => [module, guestSource], 'not the output of a known compiler'],
    ['a module that is not compiled', () => [module, guest('O2')], 'not the output of a known compiler'],
  ])('attach refuses %s', (_, inputs, message) => {
    const [wasm, compiled] = inputs();
    const out = inTemp('out');
    const { status, stderr } = redwarf(['attach', wasm, compiled, '-o', out]);
    expect(stderr).toMatch(new RegExp(`^redwarf: ${compiled}: .*${message}.*\n$`));
    expect([status, existsSync(out)]).toEqual([1, false]);
  });

  test('attach refuses a precompiled module in place of the original', () => {
    const both = precompiled(module, object);
    expect(redwarf(['attach', both, both, '-o', inTemp('out')]).stderr).toContain('name the original module');
  });
});
