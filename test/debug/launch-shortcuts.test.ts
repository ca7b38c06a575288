// What spares GDB time at a launch must not change what it says.
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { compileWasm, output, root, tempFolder } from '../support/index.js';
import { debugWasm } from './support.js';

const FUNCTIONS = 2500;

function largeModule() {
  const path = join(tempFolder(), 'large.c');
  const functions = Array.from({ length: FUNCTIONS }, (_, i) => `int f${i}(int n) { int m = n + ${i}; return m; }`);
  const table = `int (*table[])(int) = {${functions.map((_, i) => `f${i}`)}};`;
  // As an entry of the JIT's list, this would describe a large image at Node's own header.
  const lookalike = 'long long lookalike[4] = {0, 0, 0x400000, 0x100000};';
  const main = `int main(void) { return table[${FUNCTIONS - 1}](7) + lookalike[0]; }`;
  writeFileSync(path, [...functions, table, lookalike, main].join('\n'));
  return compileWasm(path);
}

describe.each(['gdb', 'gdb18'])('in %s', (binary) => {
  test('a large image comes from a file, and through packets once a real file is loaded', () => {
    const run = ['set debug remote on', 'run', 'set debug remote off'];
    const questions = ['info args', 'print/x lookalike'];
    const { said, stdout } = debugWasm(
      largeModule(),
      [
        `break f${FUNCTIONS - 1}`,
        ...[[], [], ['add-symbol-file /bin/true -o 0x100000000000']].flatMap((before) => [
          ...before,
          run,
          ...questions,
        ]),
      ],
      { binary },
    );
    for (const nth of [0, 1, 2]) {
      expect(said('info args', nth)).toBe('n = 7');
      expect(said('print/x lookalike', nth)).toMatch(/= \{0x0, 0x0, 0x400000, 0x100000\}$/);
    }
    expect([0, 1, 2].map((nth) => /\$m8000000\w{6},/.test(said(run, nth)))).toEqual([false, false, true]);
    expect(stdout).not.toContain('has changed');
  });

  test("with few of Node's symbols, a backtrace has the frames that it has with all", () => {
    const inNode = (flags) => {
      const { said } = debugWasm('relay/stops.c', ['break stops.c:bottom', 'run 1 1', 'info stack'], { binary, flags });
      return said('info stack').match(/^#\d+ +0x0{8}\w{8}/gm);
    };
    const brief = inNode([]);
    expect(brief.length).toBeGreaterThan(20);
    expect(brief).toEqual(inNode(['--show-host']));
  });

  test('a script is compiled once, and again when it changes', () => {
    const folder = tempFolder();
    const [script, kept] = [join(folder, 'greeting.py'), join(folder, 'kept')];
    const program = [
      `import sys; sys.dont_write_bytecode = True; sys.path[:0] = ${JSON.stringify([folder, join(root, 'debugger')])}`,
      'sys.addaudithook(lambda event, details: event == "compile" and "greeting" in str(details[1]) and print("compiled"))',
      `import redwarf_compiled\nwith redwarf_compiled.imports_from(sys.path[0], ${JSON.stringify(kept)}): import greeting`,
    ];
    writeFileSync(join(folder, 'main.py'), program.join('\n'));
    const session = () => {
      const said = output(binary, ['-batch', '-nx', '-x', join(folder, 'main.py')]);
      copyFileSync(`${kept}.new`, kept);
      return said;
    };
    writeFileSync(script, 'print("one")');
    expect([session(), session()]).toEqual(['compiled\none\n', 'one\n']);
    writeFileSync(script, 'print("two")');
    expect(session()).toBe('compiled\ntwo\n');
    // Another Python's code is of no use.
    writeFileSync(kept, Buffer.concat([Buffer.from('2'), readFileSync(kept).subarray(1)]));
    expect(session()).toBe('compiled\ntwo\n');
  });
});
