import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openModule } from '../../src/index.js';
import { compileWasm, gdb, lldb, output, run, tempFolder } from '../support/index.js';
import { denseMap } from '../support/maps.js';

const linkFlags = ['-nostdlib', '-Wl,--no-entry,--export=bump,--export=other'];
const wasm = compileWasm(['embed/tally.c', 'embed/other.c'], { opt: 'O1', linkFlags });
const jit = (scenario) => [process.execPath, '--expose-gc', join(import.meta.dirname, 'jit.js'), scenario, wasm];
const play = (scenario) => JSON.parse(output(process.execPath, jit(scenario).slice(1)));

test('in GDB a breakpoint follows a function through its tiers, and globals and types appear once', () => {
  const stop = ['p calls', 'continue'];
  const once = ['p tally.self->total', 'info variables ^tally$', 'info types ^tally$'];
  const { stdout } = gdb(
    ['break bump', 'break other', 'run', ...stop, ...stop, ...stop, ...once, ...stop],
    jit('tiers'),
  );
  const stops = [...stdout.matchAll(/(\w+) \(amount=(\d)\)[\s\S]*?\$\d = (\d+)/g)].map((match) =>
    match.slice(1).join(),
  );
  expect(stops).toEqual(['bump,1,1', 'bump,3,1', 'other,4,2', 'bump,5,100']);
  expect(stdout.match(/^\d+:\tstruct tally tally;$/gm)).toHaveLength(1);
  expect(stdout.match(/^\d+:\tstruct tally;$/gm)).toHaveLength(1);
  expect(stdout).toContain('images left: 0');
});

test('in LLDB too', () => {
  const commands = ['settings set target.preload-symbols false', 'b bump', 'run', 'p tally.total', 'c', 'c', 'c'];
  const { stdout } = lldb(commands, jit('tiers'));
  expect([...stdout.matchAll(/`bump\(amount=(\d)\)/g)].map((match) => match[1])).toEqual(['1', '3', '5']);
  expect(stdout).toContain('(int) 100');
});

test('10,000 rounds of adding and removing leak nothing', () => {
  const { growth, images } = play('rounds');
  expect(images).toBe(1);
  // Even one forgotten address in each round would take more.
  expect(growth).toBeLessThan(400_000);
});

test('a bad map changes nothing', () => {
  expect(play('refused')).toEqual({ message: expect.stringContaining('functions[0].size'), images: 2 });
});

test("each function's own image verifies, and holds only what the function needs", () => {
  const bytes = readFileSync(compileWasm('core/shapes.cpp', { opt: 'O2' }));
  const { functions, ...instance } = denseMap(bytes);
  const module = openModule(bytes, { ...instance, context: { constant: 0x1000 } });
  const folder = tempFolder();
  const files = functions.slice(0, 30).map(({ values, ...code }, i) => {
    const path = join(folder, `${i}.elf`);
    writeFileSync(path, module.transformFunctions([{ ...code, values: values.slice(1) }]).elf);
    return path;
  });
  expect(run('llvm-dwarfdump', ['--verify', ...files]).stdout.match(/^No errors/gm)).toHaveLength(files.length);
  const holders = files.filter((path) => run('llvm-dwarfdump', ['--name=clamp<int>', path]).stdout.includes('DW_TAG'));
  expect(holders).toHaveLength(1);
});
