import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { dump, openModule } from '../../dist/src/index.js';
import { withRunningNode } from '../support/attach.js';
import { compileWasm, gdb, lldb, output, run, tempFolder } from '../support/index.js';
import { denseMap } from '../support/maps.js';

const BARE = ['-nostdlib', '-Wl,--no-entry,--export-all'];
const library = (...names) =>
  compileWasm(
    names.map((name) => `embed/${name}.c`),
    { opt: 'O1', linkFlags: BARE },
  );
const [small, large, rival] = [library('tally', 'other'), library('tally', 'other', 'crowd'), library('rival')];
const script = join(import.meta.dirname, 'jit.js');
const jit = (scenario, wasm = small) => [process.execPath, '--expose-gc', script, scenario, wasm, rival];
const play = (scenario) => JSON.parse(output(process.execPath, jit(scenario).slice(1)));

const DEBUGGERS = {
  'GDB 13': (commands, program) => gdb(commands, program),
  'GDB 18': (commands, program) => gdb(commands, program, { debugger: 'gdb18' }),
  LLDB: (commands, program) => lldb(['settings set target.preload-symbols false', ...commands], program),
};

/** Each command's answer, where `p` commands alternate with others: a number, or `none`. */
function debug(name, commands, program) {
  const isLldb = name === 'LLDB';
  const mark = (text) => (isLldb ? `script print("\\n@" + "${text}")` : `echo \\n@${text}\\n`);
  const marked = commands.flatMap((command) => (command.startsWith('p ') ? [mark('('), command, mark(')')] : command));
  const { stdout } = DEBUGGERS[name](marked, program);
  const answers = [...stdout.matchAll(/^@\($([\s\S]*?)^@\)$/gm)].map(([, text]) => {
    const [, value = 'none'] = /^(?:\$\d+ =|\((?:volatile )?int\)) (-?\d+)$/m.exec(text) ?? [];
    return value;
  });
  return { stdout, answers: answers.join(' ') };
}

describe.each(Object.keys(DEBUGGERS))('%s', (name) => {
  test('a breakpoint follows a function through tiers and discards, and leaves freed code clean', () => {
    const stops = Array(5).fill(['c', 'p amount', 'p calls']).flat();
    const { stdout, answers } = debug(name, ['run', 'p tally.total', 'b bump', 'b other', ...stops, 'c'], jit('tiers'));
    expect(answers).toBe('100 1 1 2 1 3 2 4 1 5 1');
    expect(stdout).toContain('{"clean":[true,true,true,true],"images":0}');
  });

  test('instances that share code each read their own memory', () => {
    const inBump = ['p tally.total', 'c'];
    const inCrowd = ['p unrelated', 'p pair[1]', 'p tally.total', 'c'];
    const commands = ['b bump', 'b crowd', 'run', ...inBump, ...inBump, ...inCrowd, 'p tally.total'];
    // In a module with many globals, crowd's frame has only those that it uses.
    expect(debug(name, commands, jit('sharedCode', large)).answers).toBe('101 102 3 6 none none');
  });

  test('with several instances a host frame has no globals, and with one it has them again', () => {
    const stop = ['p tally.total', 'p unrelated', 'c'];
    const { answers } = debug(name, ['b bump', 'run', ...stop, ...stop, ...stop, ...stop], jit('ownCode'));
    expect(answers).toBe('101 3 102 3 none none 101 3');
  });

  test('instances that share a memory see the same globals', () => {
    const stop = ['p amount', 'p tally.total', 'c'];
    expect(debug(name, ['b bump', 'run', ...stop, ...stop], jit('sharedMemory')).answers).toBe('1 101 2 101');
  });

  test('attaching later shows the globals and the code that is left', async () => {
    const commands = ['p tally.total', 'b bump', 'c', 'p amount', 'p calls'];
    const attached = (pid) => debug(name, [`attach ${pid}`, ...commands], []);
    const { stdout, answers } = await withRunningNode(jit('late').slice(1), attached);
    expect(answers).toBe('100 7 1');
    expect(stdout).toMatch(/^Breakpoint 1( at \w+: file|: where = ).*tally\.c/m);
  });

  test('two modules keep their namesakes apart', () => {
    const inHost = ['p tally', 'p tally.total', 'p rivalry', 'p unrelated'];
    const commands = ['b bump', 'b rival', 'run', 'p tally.total', 'c', 'p tally', 'c', ...inHost];
    expect(debug(name, commands, jit('modules')).answers).toBe('100 -1 none none 9 3');
  });

  test("a worker's session and the main thread's keep their instances apart", () => {
    const { answers } = debug(name, ['b bump', 'run', 'p tally.total', 'c', 'p tally.total'], jit('threads'));
    expect(answers).toBe('102 101');
  });
});

test('globals and types appear once, however many images there are', () => {
  const { stdout } = gdb(
    ['run', 'b bump', 'c', 'c', 'p tally.self->total', 'info variables ^tally$', 'info types ^tally$'],
    jit('tiers'),
  );
  expect(stdout).toContain('$1 = 100');
  expect(stdout.match(/^\d+:\tstruct tally tally;$/gm)).toHaveLength(1);
  expect(stdout.match(/^\d+:\tstruct tally;$/gm)).toHaveLength(1);
});

test("the manual's example stops in both tiers", () => {
  const { stdout, answers } = debug('GDB 13', ['b bump', 'run', 'p amount', 'c', 'p amount', 'c'], jit('manual'));
  expect([answers, stdout]).toEqual(['1 2', expect.stringContaining('{"images":0}')]);
});

test('removing one function of a large batch leaves the others', () => {
  const stop = ['p amount', 'c'];
  expect(debug('GDB 13', ['b bump', 'run', ...stop, ...stop, ...stop], jit('batch')).answers).toBe('69 71 199');
});

test('new code displaces whatever lay in its place', () => {
  expect(play('reuse')).toEqual({ images: 2 });
});

test('10,000 rounds of adding and removing leak nothing', () => {
  const { growth, images } = play('rounds');
  expect(images).toBe(1);
  // Even one forgotten entry of a Map in each round would take more.
  expect(growth).toBeLessThan(400_000);
});

test('perf hears of each tier once', () => {
  const { addresses, text } = play('profiled');
  expect(text).toBe(addresses.map((address) => `${address.toString(16)} 4 bump\n`).join(''));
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

test("a C++ function's image has the methods that it uses, in their class, and no other class", () => {
  const bytes = readFileSync(compileWasm('embed/classes.cpp', { opt: 'O2', linkFlags: BARE }));
  const { functions, ...instance } = denseMap(bytes);
  const module = openModule(bytes, { ...instance, context: { constant: 0x1000 } });
  const { index } = dump(bytes).symbols.find(({ name }) => name.includes('ring'));
  const ring = functions.find((code) => code.index === index);
  const shown = ({ elf }) => {
    const path = join(tempFolder(), 'elf');
    writeFileSync(path, elf);
    return gdb([`file ${path}`, 'ptype shop::Till', 'ptype shop::Unrelated']).stdout.match(/\w+(?=\(|;| \{)/g);
  };
  const own = module.transformFunctions([{ ...ring, values: ring.values.slice(1) }]);
  expect(shown(own)).toEqual(['Till', 'id', 'total', 'doubled', 'const', 'ring']);
  // LLDB looks for a static member only beside the frame's function.
  const path = join(tempFolder(), 'elf');
  writeFileSync(path, own.elf);
  expect(output('llvm-dwarfdump', ['--name=id', path]).match(/DW_AT_location/g)).toHaveLength(1);
  expect(shown(module.transformGlobals())).toEqual([...shown(own), 'unused', 'Unrelated', 'id']);
});
