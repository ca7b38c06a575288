import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { lookup, lookupTrace } from '../../dist/src/index.js';
import { hex } from '../../dist/src/read/errors.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { compileWasm, output, redwarf, tempFolder } from '../support/index.js';
import { freestanding, saved } from './modules.js';
import { answersOf, llvmAnswers, resultsOf, trapOffsets } from './traces.js';

const OTHER = 'this frame is from another module';
const path = freestanding('inspect/trap.c');
const bytes = readFileSync(path);
const { codeStart, names, bodies } = new WasmModule(bytes);
const name = names.module;
const [division, call] = trapOffsets(path);
const [top, caller] = [division, call].map(hex);
const expected = llvmAnswers(path, [division, call]);
const answers = (trace, input = bytes, options = {}) => answersOf(lookupTrace(input, trace, options));

function without(file, ...sections) {
  const copy = saved(basename(file), readFileSync(file));
  output('wabt/wasm-strip', [...sections.flatMap((section) => ['-R', section]), copy]);
  return copy;
}

describe('forms', () => {
  const url = 'https://example.test/@scope/app.wasm?v=2';
  test.each([
    [
      'Chromium',
      `Error\n    at ${name}.summarize (${url}:wasm-function[0]:${top})\n    at ${url}:wasm-function[1]:${caller}`,
    ],
    ["DevTools' error", `    at ${name}.summarize (app.wasm:${top})\n    at app.wasm:${caller}`],
    ["DevTools' frames", `$summarize @ 185b031e:${top}\n$func1 @ 185b031e:${caller}\n(anonymous) @ app.js:3`],
    [
      'Firefox, in a log',
      `9:00 failed,@${url}:wasm-function[0]:${top}\n9:00 ${name}.run@${url}:wasm-function[1]:${caller}`,
    ],
    [
      "Firefox's console",
      `    summarize ${url}:${division}\n    run ${url}:${call}\n    load https://example.test/a.js:4`,
    ],
    ['Wasmer', `    at summarize (${name}[0]:${top})\n    at <unnamed> (${name}[1]:${caller})`],
    [
      'wazero',
      `\t${name}.summarize(i32) i32\n\t\t${hex(division - codeStart)}: a.c:1\n\t.$1(i32) i32\n\t\t${hex(call - codeStart)}: a.c:2`,
    ],
    ["WAMR's AOT code", `#00: ${top} - $f0\n#01: ${caller} - run`],
    ["WAMR's classic interpreter", `#00: ${hex(division + 1)} - summarize\n#01: ${hex(call + 6)} - $f1`],
    [
      'a sanitizer',
      `\x1b[1m    #0 ${top} in summarize /a b/c.c:4:19\n    #1 ${caller} in wasm-function[1]+${caller} (a.js+${caller})\n    #2 0x80000306  (JavaScript+0x306)`,
    ],
  ])('%s', (_, trace) => expect(answers(trace)).toEqual(expected));

  test.each([
    ['Safari', `summarize@${name}:wasm-function[0]\n1@${name}:wasm-function[1]\nglobal code@a.js:1:125`],
    [
      'older Safari',
      '<?>.wasm-function[summarize]@[wasm code]\n<?>.wasm-function[1]@[wasm code]\nwasm-stub@[wasm code]',
    ],
    ["Wasmer's LLVM", '    at <unnamed> (<module>[0]:0xffffffff)\n    at <unnamed> (<module>[1]:0xffffffff)'],
    ['wazero, without DWARF', '\t.$0(i32) i32\n\t.$1(i32) i32'],
    ["WAMR's fast interpreter", `#00: ${hex(division - 3)} - $f0\n#01: ${hex(call - 2)} - run`],
    ["WAMR's fast JIT", '#00 $f0\n#01 run'],
  ])('%s gives functions, and no line is made up', (_, trace) => {
    const frames = resultsOf(lookupTrace(bytes, trace)).map((result) => result.frames);
    expect(frames).toEqual(['summarize', 'run'].map((each) => [{ function: each, inlined: false }]));
  });

  test("a trap that Wasmer's Singlepass puts at the function's end gets no line", () => {
    const trace = `at summarize (${name}[0]:${hex(codeStart + bodies[0].end - 1)})\nat run (${name}[1]:${caller})`;
    expect(answers(trace)).toEqual([expect.stringMatching(/no place in this function, .*trap\.c:11$/), expected[1]]);
  });

  test("V8's call sites, as test runners print them", () => {
    const script = `Error.prepareStackTrace = (_, sites) => sites.map((site) =>
        \`at null.<anonymous> (\${site.getFileName()}:\${site.getLineNumber()}:\${site.getColumnNumber()})\`).join('\\n');
      try { new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(process.argv[1]))).exports.run(0) }
      catch (error) { console.log(error.stack) }`;
    expect(answers(output(process.execPath, ['-e', script, path]))).toEqual(expected);
  });

  test('other text has no frames', () => {
    const text = [
      '    at a.b()',
      '#10 DONE 0.1s',
      '#0  0x000055555555513d in main () at a.c:3',
      'see app.wasm:12',
      'a '.repeat(4000),
    ];
    expect(answers(text.join('\n'))).toEqual([]);
  });
});

describe('several modules', () => {
  const linkFlags = ['-nostdlib', '-Wl,--no-entry,--export-dynamic,--export-table,--growable-table'];
  const relay = compileWasm('inspect/relay.c', { target: 'wasm32', flags: ['-fvisibility=default'], linkFlags });
  const script = `const [outer, inner] = process.argv.slice(1).map((path) =>
      new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(path))).exports);
    outer.__indirect_function_table.grow(1);
    outer.__indirect_function_table.set(1, inner.run);
    try { outer.begin(0) } catch (error) { console.log(error.stack) }`;
  const traceOf = (...files) => output(process.execPath, ['-e', script, ...files]);
  const trace = traceOf(relay, path);
  const relayOffsets = Array.from(trace.matchAll(/\]:(0x\w+)/g), ([, offset]) => Number(offset)).slice(2);
  const relayExpected = llvmAnswers(relay, relayOffsets);

  test.each([
    ['as built', (file) => file],
    ['without names', (file) => without(file, 'name')],
    ['stripped', (file) => without(file)],
  ])('that ran %s each get their own frames', (_, copy) => {
    const trace = traceOf(copy(relay), copy(path));
    expect(answers(trace)).toEqual([...expected, OTHER, OTHER]);
    expect(answers(trace, readFileSync(relay))).toEqual([OTHER, OTHER, ...relayExpected]);
    const both = [relay, path].map((file) => ({ file, bytes: readFileSync(file) }));
    expect(answers(trace, both)).toEqual([...expected, ...relayExpected]);
    expect(resultsOf(lookupTrace(both, trace)).map(({ file }) => file)).toEqual([path, path, relay, relay]);
  });

  // Every offset of one fits the other.
  const frames = (url, prefix = '') =>
    `at ${prefix}${url}:wasm-function[0]:${top}\nat ${url}:wasm-function[1]:${caller}\nError\n`;

  test("V8's hash tells twins apart", () => {
    const twin = without(path, 'name');
    const hash = /wasm:\/\/wasm\/\w+(?=:wasm-function\[0\]:)/.exec(traceOf(relay, twin))[0];
    const found = answers(frames('wasm://wasm/00000002') + frames(hash), readFileSync(twin));
    expect(found).toEqual([OTHER, OTHER, ...expected]);
  });

  test("a file's name tells twins apart, and without it neither gets lines", () => {
    const trace = frames('https://example.test/one.wasm') + frames('https://example.test/two.wasm');
    expect(answers(trace, [{ bytes, file: 'dist/two.wasm' }])).toEqual([OTHER, OTHER, ...expected]);
    expect(answers(trace)).toEqual(Array(4).fill(expect.stringContaining('several modules of the trace fit')));
  });

  test.each([
    ['a module name', frames('wasm://wasm/side.wasm-0123abcd')],
    ['a function name', frames('https://example.test/a.wasm', 'elsewhere (')],
    ['one frame that does not fit', frames('wasm://wasm/00000002').replace('[1]', '[2]')],
    ['a caller that is at no call', frames('wasm://wasm/00000002').replace(`[1]:${caller}`, `[0]:${top}`)],
    ["wazero's signatures", '\t.$0(i64) i32\n\t.$1() i32'],
  ])('%s rules a module out', (_, trace) => expect(answers(trace)).toEqual([OTHER, OTHER]));

  test('a trace that names no module gives lines only where it names the function', () => {
    const trace = `#0 ${top} in wasm-function[0]+${top} (a+0)\n#1 ${caller} in run+${caller} (a+0)\n#2 ${caller} in begin+${caller} (a+0)`;
    expect(answers(trace)).toEqual([expect.stringContaining('mixes modules'), expected[1], OTHER]);
  });

  test('another build of the module gets no lines, but a paste that is cut short does', () => {
    const optimized = readFileSync(freestanding('inspect/trap.c', { opt: 'O2' }));
    expect(answers(trace, optimized).slice(0, 2)).toEqual(Array(2).fill(expect.stringContaining('another build')));
    const own = trace.split('\n').slice(0, 3);
    expect(answers([...own, own[2].slice(0, -2)].join('\n'))).toEqual([...expected, OTHER]);
  });

  test('the command takes several, names a damaged one, and warns where it assumes', () => {
    const { stdout, stderr } = redwarf(['lookup', path, relay, '--json'], { input: trace });
    expect([answersOf(JSON.parse(stdout)), stderr]).toEqual([[...expected, ...relayExpected], '']);
    expect(redwarf(['lookup', path, saved('bad.wasm', {})], { input: trace }).stderr).toMatch(
      /^redwarf: \S*bad\.wasm: /,
    );
    expect(redwarf(['lookup', path], { input: frames('wasm://wasm/00000002') }).stderr).toContain('does not name');
  });
});

describe('a symbol map', () => {
  const shapes = freestanding('inspect/shapes.cpp');
  const module = new WasmModule(readFileSync(shapes));
  const stripped = readFileSync(without(shapes));
  const symbolMap = output('wasm-opt', ['--print-function-map', '--all-features', shapes]);
  const starts = module.bodies.map(({ start }) => start);
  const namesIn = ({ results }) => results.map(({ frames }) => frames[0].function);
  const expected = module.bodies.map(({ index }) => module.functionName(index));

  test('gives a stripped module the names that it had', () => {
    expect(symbolMap).toContain('\\28');
    const windows = `\ufeff${symbolMap.replaceAll('\n', '\r\n')}`;
    expect(namesIn(lookup(stripped, starts, { kind: 'code', symbolMap: windows }))).toEqual(expected);
  });

  test('is found beside the module', () => {
    const cwd = tempFolder();
    writeFileSync(join(cwd, 'app.wasm'), stripped);
    writeFileSync(join(cwd, 'app.js.symbols'), symbolMap);
    const { stdout } = redwarf(['lookup', 'app.wasm', '--json'], { cwd, input: '<?>.wasm-function[0]@[wasm code]' });
    expect(resultsOf(JSON.parse(stdout))[0].frames[0].function).toBe(expected[0]);
  });

  test("is not used if it is another build's, and refused if it is none", () => {
    const found = lookup(stripped, starts, { kind: 'code', symbolMap: `${symbolMap}${starts.length}:more` });
    expect([namesIn(found)[0], found.damage]).toEqual(['wasm-function[0]', [expect.stringContaining('another build')]]);
    expect(() => lookup(stripped, [], { symbolMap: '0:a\n{' })).toThrow('line 2 of its symbol map');
  });
});
