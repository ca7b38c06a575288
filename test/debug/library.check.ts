// Library types in every debugger, in other builds of libc++, and beside the native build's own printers.
import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Editor } from '../docs/debug-adapter.js';
import { cached } from '../support/cache.js';
import { compileEmscripten } from '../support/emscripten.js';
import { cacheFolder } from '../support/files.js';
import { cliPath, compileNative, compileWasm, fixture, output, root, tool } from '../support/index.js';
import {
  answer,
  breakAt,
  debugIn,
  expectedGaps,
  loadRustPrinters,
  printedByProgram,
  type Setup,
  SOURCES,
  survey,
} from './library.js';
import { debugPlain, debugWasm } from './support.js';

const DEBUGGERS = ['gdb', 'gdb18', 'lldb', 'lldb21'];
const SETUPS = DEBUGGERS.flatMap((binary) => ['debug', 'script'].map((way) => ({ binary, way }) as Setup));

async function expectRight(setup: Setup, source: string, module: string, host?: string[]) {
  const { right, missing, wrong } = await survey(setup, source, module, [], { host });
  console.log(`${right.length} right, ${missing.length} missing, ${wrong.length} wrong`);
  expect(wrong).toEqual([]);
  expect(missing.filter((line) => !expectedGaps(setup).some((gap) => line.startsWith(gap)))).toEqual([]);
}

describe.each(SETUPS)('$binary $way', (setup) => {
  test.each(Object.values(SOURCES))('%s', (source) => expectRight(setup, source, compileWasm(source)));
});

describe.each([
  ['wasm32', [], process.execPath],
  ['wasm64', ['-sMEMORY64'], 'node24'],
])("Emscripten's libc++ on %s", (_, flags, node) => {
  test.each(DEBUGGERS)('%s', (binary) => {
    const script = compileEmscripten(SOURCES.cpp, ['-g', '-std=c++20', ...flags]);
    const host = [node === 'node24' ? tool(node) : node, '--import', join(root, 'dist/src/register.js'), script];
    return expectRight({ binary, way: 'script' }, SOURCES.cpp, script, host);
  });
});

test.each(['gdb', 'lldb'])("Zig's libc++ 20, which has the first ABI, in %s", (binary) => {
  const source = fixture(SOURCES.cpp);
  const flags = ['c++', '-target', 'wasm32-wasi', '-g', '-O0', '-std=c++20', '-fno-exceptions', '-fno-sanitize=all'];
  const env = { ZIG_GLOBAL_CACHE_DIR: join(cacheFolder, 'zig') };
  const module = cached('library.wasm', [flags, readFileSync(source)], (target, cwd) =>
    output('zig', [...flags, source, '-o', target], { cwd, env, timeout: 1_500_000 }),
  );
  return expectRight({ binary, way: 'debug' }, SOURCES.cpp, module);
});

/** The answers about these variables, in the native build and through WebAssembly. */
async function sideBySide(binary: string, source: string, nativeSetup: string[], commands: string[]) {
  const all = [breakAt(source), 'run', ...commands];
  const native = debugPlain([compileNative(source)], [...nativeSetup, ...all], { binary });
  const ours = await debugIn({ binary, way: 'script' }, compileWasm(source), all);
  const shown = (session) => commands.map((it) => `${it}: ${answer(session, it).replace(/0x\w+|__[12]::/g, '')}`);
  return [shown(ours), shown(native)];
}

const variables = (source: string, except: RegExp): string[] =>
  printedByProgram(source).flatMap(([name]) => (/^\w+$/.test(name) && !except.test(name) ? [name] : []));

test("the text is that of Rust's printers, for the types that they read", async () => {
  // They have none for these, fail on them, or show a table in the order of its hashes.
  const unlike =
    /^(boxed_\w+|shared_\w+|path.*|os_text|c_\w+|chain|heap|seen|atomic|borrowed\w*|once|lock|reading|guard|counter|objects?|units)$/;
  const commands = variables(SOURCES.rust, unlike).map((name) => `p ${name}`);
  const [ours, native] = await sideBySide(
    'gdb18',
    SOURCES.rust,
    [loadRustPrinters('gdb18'), 'set charset UTF-8'].flat(),
    commands,
  );
  expect(ours).toEqual(native);
});

test("the text is that of LLDB's formatters, for the types that they read", async () => {
  // It has none for these, shows a table in the order of its hashes, or gives no size.
  const unlike = /^(at_\w+|backwards\w*|eight|pile|urgent|seen|listed)$/;
  const commands = variables(SOURCES.cpp, unlike).map((name) => `v ${name}`);
  const [ours, native] = await sideBySide('lldb21', SOURCES.cpp, [], commands);
  expect(ours).toEqual(native);
});

test.each([
  ['gdb18', ['nested', 'val0', '[0]', 'Value'], ['shelf', 'best', 'pointer', 'id']],
  ['lldb', ['nested', '[0]', 'second', '[0]', 'Value'], ['shelf', 'best', 'pointer', 'id']],
])('children in an editor with %s', async (binary, toText, toNumber) => {
  const editor = new Editor([process.execPath, cliPath, 'dap'], {});
  onTestFinished(() => void editor.child.kill());
  await editor.begin();
  await editor.ask('launch', { program: compileWasm(SOURCES.cpp), debugger: tool(binary) });
  const line = Number(breakAt(SOURCES.cpp).split(':')[1]);
  await editor.ask('setBreakpoints', { source: { path: fixture(SOURCES.cpp) }, breakpoints: [{ line }] });
  await editor.stopAfter('configurationDone');
  const locals = await editor.locals();
  const open = async (children, [name, ...rest]) => {
    // GDB lists what a pointer leads to as its one child.
    const child = children[name] ?? (await editor.children(Object.values(children)[0]))[name];
    return rest.length > 0 ? open(await editor.children(child), rest) : child.value;
  };
  expect(await open(locals, toText)).toContain('deep');
  expect(await open(locals, toNumber)).toBe('471');
});

test("a type without a decoder gets the printer of the compiler that built it, and not another's", () => {
  const forget = "python from redwarf_values import containers; del containers.BY_NAME['core::cell::RefCell<.*>']";
  const shown = (PATH: string) =>
    debugWasm(SOURCES.rust, [forget, breakAt(SOURCES.rust), 'run', 'p changed'], { env: { PATH } }).said('p changed');
  expect(shown([dirname(tool('rustc')), process.env.PATH].join(delimiter))).toContain('RefCell(borrow_mut=1) = {');
  expect(shown('/usr/bin')).toContain('core::cell::RefCell<i32> {borrow: ');
});
