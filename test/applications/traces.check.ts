// Traces from the engines and tools that the default tests only imitate.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, test } from 'vitest';
import { lookupTrace } from '../../dist/src/index.js';
import { freestanding } from '../inspect/modules.js';
import { answersOf, llvmAnswers, resultsOf, trapOffsets } from '../inspect/traces.js';
import { compileEmscripten } from '../support/emscripten.js';
import { redwarf, run, tempFolder, tool } from '../support/index.js';

const path = freestanding('inspect/trap.c');
const bytes = readFileSync(path);
const expected = llvmAnswers(path, trapOffsets(path));

test.each([
  ['cranelift', expected],
  ['singlepass', [expect.stringContaining('no place'), expected[1]]],
  ['llvm', Array(2).fill(expect.stringContaining('no place'))],
])("Wasmer's %s", (compiler, answers) => {
  const args = ['run', `--${compiler}`, '--invoke', 'run', path, '0'];
  const { stderr } = run('wasmer/wasmer', args, { env: { WASMER_DIR: tempFolder() } });
  expect(answersOf(lookupTrace(bytes, stderr))).toEqual(answers);
});

test('Chromium, with two modules that have the same code', async () => {
  const emptyCustomSection = Buffer.of(0, 1, 0);
  const modules = { '/one.wasm': bytes, '/two.wasm': Buffer.concat([bytes, emptyCustomSection]) };
  const server = createServer(({ url }, response) => {
    response.setHeader('content-type', modules[url] ? 'application/wasm' : 'text/html').end(modules[url]);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const browser = await chromium.launch({ executablePath: tool('chromium'), args: ['--disable-quic'] });
  try {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    const stack = (url) =>
      page.evaluate(
        `WebAssembly.instantiateStreaming(fetch('${url}')).then(({ instance }) => instance.exports.run(0)).catch((error) => error.stack)`,
      );
    const trace = `${await stack('one.wasm')}\n${await stack('two.wasm')}`;
    const other = 'this frame is from another module';
    expect(answersOf(lookupTrace([{ bytes, file: 'one.wasm' }], trace))).toEqual([...expected, other, other]);
  } finally {
    await browser.close();
    server.close();
  }
});

function sanitized(flags) {
  const options = join(tempFolder(), 'options.js');
  writeFileSync(options, "Module.UBSAN_OPTIONS = 'print_stacktrace=1';");
  const script = compileEmscripten('inspect/sanitized.c', [...flags, '--pre-js', options]);
  const wasm = script.replace(/js$/, 'wasm');
  const input = run(process.execPath, [script]).stderr;
  return { wasm, input, found: JSON.parse(redwarf(['lookup', wasm, '--json'], { input }).stdout) };
}

test.each([
  ['address', 5],
  ['undefined', 10],
])("Emscripten's -fsanitize=%s", { timeout: 1_200_000 }, (kind, line) => {
  const { wasm, input, found } = sanitized(['-g', `-fsanitize=${kind}`]);
  const offsets = Array.from(input.matchAll(/#\d+ (0x0\w+)/g), ([, offset]) => Number(offset));
  expect(answersOf(found)).toEqual(llvmAnswers(wasm, offsets));
  expect(answersOf(found)[0][0]).toContain(`sanitized.c:${line}:`);
});

test("Emscripten's symbol map", { timeout: 1_200_000 }, () => {
  const { input, found } = sanitized(['--emit-symbol-map', '-fsanitize=undefined']);
  expect(input).not.toContain('in total');
  expect(resultsOf(found)[0].frames[0].function).toBe('total');
});
