// The files for perf, read as its specification says and compared with what LLVM finds in the ELF image.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { output, redwarf, seededRandom } from '../support/index.js';
import { denseMap } from '../support/maps.js';
import { hotModule, project } from './project.js';

function readJitdump(path) {
  const bytes = readFileSync(path);
  let at = 0;
  const take = (size) => {
    at += size;
    return bytes.subarray(at - size, at);
  };
  const number = (size) => take(size).readUIntLE(0, Math.min(size, 6));
  const text = () => String(take(bytes.indexOf(0, at) + 1 - at)).slice(0, -1);
  const header = [4, 4, 4, 4, 4, 4, 8, 8].map(number);
  const functions = [];
  for (let lines = []; at < bytes.length; ) {
    const start = at;
    const [kind, recordSize] = [4, 4, 8].map(number);
    if (kind === 2) {
      const [, length] = [8, 8].map(number);
      lines = Array.from({ length }, () => [...[8, 4, 4].map(number), text()]);
    } else {
      const [, , , address, size] = [4, 4, 8, 8, 8, 8].map(number);
      functions.push({ name: text(), address, code: take(size), lines });
      lines = [];
    }
    expect(at).toBe(start + recordSize);
  }
  return { magic: bytes.toString('latin1', 0, 4), machine: header[3], pid: header[5], functions };
}

const map = denseMap(readFileSync(hotModule));
const lowest = map.functions[0].address;
const code = Buffer.from(seededRandom(1).bytes(map.functions.at(-1).address + map.functions.at(-1).size - lowest));

function transform(cwd, ...flags) {
  writeFileSync(join(cwd, 'code'), code);
  writeFileSync(join(cwd, 'short'), code.subarray(0, -1));
  return redwarf(['transform', 'hot.wasm', '--map', '-', '-o', 'elf', ...flags], { cwd, input: JSON.stringify(map) });
}

test("the command's files have the image's symbols and lines, and the code", () => {
  const cwd = project();
  expect(transform(cwd, '--perf-map', 'names', '--jitdump', 'jit-77.dump', '--code', 'code').status).toBe(0);
  const symbols = output('llvm-nm', ['--format=posix', 'elf'], { cwd }).replace(/^(\S+) T (\w+ \w+)$/gm, '$2 $1');
  const sorted = (lines) => lines.trim().split('\n').sort();
  expect(sorted(readFileSync(join(cwd, 'names'), 'utf8'))).toEqual(sorted(symbols));

  const { functions, ...header } = readJitdump(join(cwd, 'jit-77.dump'));
  expect(header).toEqual({ magic: 'DTiJ', machine: 62, pid: 77 });
  expect(Buffer.concat(functions.toSorted((a, b) => a.address - b.address).map((f) => f.code)).equals(code)).toBe(true);
  const positions = functions.flatMap(({ lines }) =>
    lines.slice(1).flatMap(([end], i) => {
      const [start, line, , file] = lines[i];
      return [start, end - 1].map((address) => ({ address, position: `${file}:${line}` }));
    }),
  );
  expect(positions.length).toBeGreaterThan(1000);
  const input = positions.map(({ address }) => `0x${address.toString(16)}`).join('\n');
  const expected = output('llvm-symbolizer', ['-e', 'elf', '--no-inlines', '--functions=none'], { cwd, input });
  expect(positions.map(({ position }) => position)).toEqual(expected.match(/^.*(?=:\d+$)/gm));
});

test.each([
  ['--jitdump dump --code code', 2, 'perf wants the name jit-PID.dump'],
  ['--jitdump jit-1.dump', 2, '--code'],
  ['--jitdump jit-1.dump --code short', 1, /^redwarf: short: .* bytes at 0x\w+, but \d+ were given/],
])('%s is refused', (flags, status, message) => {
  expect(transform(project(), ...flags.split(' '))).toMatchObject({ status, stderr: expect.stringMatching(message) });
});

test('REDWARF_PERF makes an application write either file', () => {
  const cwd = project();
  const args = ['--import=redwarf/register', '--import=data:text/javascript,console.log(process.pid)', 'app.mjs'];
  const pidWith = (format) =>
    Number.parseInt(
      output(process.execPath, args, { cwd, env: { REDWARF_PERF: format, JITDUMPDIR: 'dumps', ROUNDS: '1' } }),
      10,
    );

  const names = `/tmp/perf-${pidWith('map')}.map`;
  const text = readFileSync(names, 'utf8');
  rmSync(names);
  expect(text).toMatch(/^\w+ \w+ churn$/m);

  const pid = pidWith('jitdump');
  const [folder] = readdirSync(join(cwd, 'dumps'));
  const { functions } = readJitdump(join(cwd, 'dumps', folder, `jit-${pid}.dump`));
  const { lines } = functions.find(({ name }) => name === 'churn');
  expect(lines).toContainEqual([expect.any(Number), 6, 0, expect.stringMatching(/hot\.c$/)]);
});

test("control characters in a function's name reach neither file", () => {
  const cwd = project();
  const stubs = [{ name: 'a\x1b[2J\n\x9b', address: lowest, size: 1 }];
  const input = JSON.stringify({ ...map, functions: [], stubs });
  const flags = ['--perf-map', 'names', '--jitdump', 'jit-77.dump', '--code', 'hot.wasm'];
  expect(redwarf(['transform', 'hot.wasm', '--map', '-', '-o', 'elf', ...flags], { cwd, input }).status).toBe(0);
  const name = String.raw`a\x1b[2J\x0a\x9b`;
  expect(readFileSync(join(cwd, 'names'), 'utf8')).toBe(`${lowest.toString(16)} 1 ${name}\n`);
  expect(readJitdump(join(cwd, 'jit-77.dump')).functions[0].name).toBe(name);
});
