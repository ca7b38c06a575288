// Modules that use more than the first version of WebAssembly.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { cliPath, commandFile, fixture, run } from '../support/index.js';
import { python } from '../wasmtime/hosts.js';
import { attach } from '../wasmtime/support.js';
import { buildAlone, buildCells, buildShapes, buildTiny, laidOut } from './build.js';
import { frames, printed, ROUTES, routes, script } from './routes.js';
import { translated } from './translated.js';
import { componentOf, sectionsOf, wasmFile } from './wasm-file.js';

const MEMORY_SECTION = 5;
const SHARED = 2;

/** The linker's own way adds code that waits on the memory, which wasm2c cannot translate. */
function withSharedMemory(module) {
  const sections = sectionsOf(readFileSync(module));
  sections.find(({ id }) => id === MEMORY_SECTION).data[1] |= SHARED;
  return laidOut({ 'shared.wasm': wasmFile(sections) });
}

describe.each(routes)('through %s', (name, route) => {
  test('memory64, with a function that the linker dropped', async () => {
    const commands = script(
      'break reports.cpp:42; run; print *list->next; print total; print sizeof list; print global',
    );
    const text = await route(buildAlone(['reports.cpp'], [], { target: 'wasm64' }), commands, ['--strict']);
    expect(printed(text)).toEqual(['{value = 2, next = 0x0}', '6', '8', '17']);
  });

  test('SIMD and exceptions', async () => {
    const module = buildAlone(['proposals.cpp'], ['-fexceptions', '-fwasm-exceptions', '-msimd128']);
    const commands = script(`break proposals.cpp:14; break fail; break proposals.cpp:27; run; print doubled; continue
      backtrace 2; continue; print total; print caught`);
    const text = await route(module, commands, ['--strict']);
    expect(frames(text)).toEqual(['fail proposals.cpp:18', '_start proposals.cpp:24']);
    expect(printed(text)).toEqual(['{2, 4, 6, 8}', '10', '52']);
  });

  test('shared memory and a tail call', async () => {
    const options = { opt: 'O1', linkFlags: ['-Wl,--max-memory=1048576'] };
    const module = withSharedMemory(buildAlone(['tail.c'], ['-mtail-call', '-matomics', '-mbulk-memory'], options));
    const text = await route(module, script('break tail.c:6; run; backtrace 3; print value; print counter'));
    // wasm2c keeps the frame of the first function that makes a tail call.
    expect(frames(text).filter((frame) => !frame.startsWith('jump'))).toEqual(['landed tail.c:6', '_start tail.c:11']);
    expect(printed(text)).toEqual(['2', '42']);
  });

  test('two memories', async () => {
    const commands = script('break memories.wat:9; run; print a; print b');
    // Node 20 has only one.
    const text = await route(fixture('inputs/memories.wat'), commands, name === 'debug' ? ['--engine', 'wasm2c'] : []);
    expect(printed(text)).toEqual(['1', '2']);
  });
});

describe('GC types, with a source map', () => {
  const module = buildCells();
  const commands = script('break cells.kt:4; run; backtrace 2; print sum; print start; print list');
  const check = (text) => {
    expect(frames(text)).toEqual(['total cells.kt:4', 'start cells.kt:8']);
    expect(printed(text)).toEqual(['42', '7', '<optimized out>']);
  };

  test('through debug, on Node 22', () => {
    const { stdout } = run('node22', [cliPath, 'debug', module, '--batch', commandFile(commands)]);
    check(stdout);
  });

  test('through attach, on Wasmtime', () => {
    const host = python(51, 'plain');
    const { stdout } = host.gdb(attach(host, module).artifact, commands);
    expect(frames(stdout)).toEqual(['total cells.kt:4', 'start cells.kt:8']);
  });

  test('through transform', () => {
    const text = translated(module, { strict: true }).gdb(['info line cells.kt:4', 'info scope total']);
    expect(text).toMatch(/^Line 4 .*<total\+.*Symbol list is optimized out.*Symbol sum is a/s);
  });
});

describe('a component', () => {
  const [first, second] = [buildTiny([]), buildShapes()].map((path) => readFileSync(path));
  const component = componentOf([first, componentOf([second])]);

  test('each core module can be chosen, also in a nested component', () => {
    expect(translated(component, { module: 0 }).elf).toEqual(translated(first).elf);
    expect(translated(component, { module: 1 }).elf).toEqual(translated(second).elf);
  });

  test('without a choice, they are listed', () => {
    expect(() => translated(component)).toThrow(/0.*tiny\.wasm.*1.*shapes\.wasm/s);
  });

  test('debug runs the chosen one', async () => {
    const commands = script('break area.c:7; run; print result');
    expect(printed(await ROUTES.debug(laidOut({ 'app.wasm': component }), commands, ['--module', '1']))).toEqual([
      '48',
    ]);
  });
});
