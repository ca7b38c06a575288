// The example in `examples/c-host`, and the guide that follows it.
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import Ajv from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import schema from '../../schema/offset-map.schema.json';
import { codeBlocks } from '../support/docs.js';
import { cliPath, gdb, lldb, output, redwarf, root, tempFolder, tool } from '../support/index.js';

const GUIDE = 'docs/compilers.md';
const HOST = ['./host', 'guest.wasm', '4'];

/** Stands for `redwarf serve`. It saves the map, and passes it on without the keys that a step has not reached. */
const FILTER = `#!${process.execPath}
  async function* filtered() {
    const { readMessages } = await import(${JSON.stringify(join(root, 'dist/src/jit/serve/messages.js'))});
    for await (const { verb, number, parts } of readMessages(process.stdin)) {
      if (verb === 'open') {
        require('node:fs').writeFileSync('map.json', parts[1]);
        const kept = (key, value) => (process.env.LATER.includes('<' + key + '>') ? undefined : value);
        parts[1] = Buffer.from(JSON.stringify(JSON.parse(parts[1]), kept));
      }
      yield* [[verb, number, ...parts.map(({ length }) => length)].join(' ') + '\\n', ...parts];
    }
  }
  const args = [${JSON.stringify(cliPath)}, ...process.argv.slice(2)];
  const { stdin } = require('node:child_process').spawn(process.execPath, args, { stdio: ['pipe', 1, 2] });
  require('node:stream/promises').pipeline(filtered(), stdin);`;

const checkout = tempFolder();
for (const folder of ['examples/c-host', 'include'])
  cpSync(join(root, folder), join(checkout, folder), { recursive: true });
const cwd = join(checkout, 'examples/c-host');
writeFileSync(join(cwd, 'redwarf'), FILTER, { mode: 0o755 });
symlinkSync(tool('clang'), join(cwd, 'clang'));
const options = (LATER = '') => ({
  cwd,
  env: { LATER, REDWARF_SERVE: '1', REDWARF_TIMEOUT: '600', PATH: cwd + delimiter + process.env.PATH },
});
const printed = output('sh', ['-ec', codeBlocks(GUIDE, 'sh')[0]], options());

test('the example runs, and its map has no mistakes', () => {
  expect(printed).toBe('24\n');
  const { ok, coverage } = JSON.parse(
    redwarf(['check', 'guest.wasm', '--map', 'map.json', '--strict', '--json'], { cwd }).stdout,
  );
  expect([ok, coverage.losses]).toEqual([true, []]);
});

test("the guide's pieces make a valid map, with the example's numbers", () => {
  const [map, instance, ...parts] = codeBlocks(GUIDE, 'json').map((text) => JSON.parse(text));
  const entry = Object.assign(map.functions[0], ...parts);
  expect(new Ajv({ strict: false }).validate(schema, { ...map, ...instance })).toBe(true);
  const [real] = JSON.parse(readFileSync(join(cwd, 'map.json'), 'utf8')).functions;
  expect(real).toMatchObject({ size: entry.size, frame: entry.frame });
  expect(real.offsets).toEqual(expect.arrayContaining(entry.offsets));
  expect(real.values).toEqual(expect.arrayContaining(entry.values));
});

test.each([
  ['lines', 0, '<memories> <globals> <values> <frame>'],
  ['variables', 1, '<frame>'],
  ['unwinding', 2, ''],
])("GDB shows the guide's transcript for %s", (_, step, later) => {
  const transcript = codeBlocks(GUIDE, 'console')[step];
  const { stdout } = gdb(transcript.match(/(?<=^\(gdb\) ).*/gm), HOST, options(later));
  const withoutAddresses = (text) => text.replace(/0x[\da-f]+/g, '0x');
  expect(withoutAddresses(stdout)).toContain(withoutAddresses(transcript.replace(/^\(gdb\) .*\n/gm, '')));
});

test('LLDB shows the same frames and values', () => {
  const { stdout } = lldb(['breakpoint set -f guest.c -l 7', 'run', 'bt', 'p 100 * calls + rest'], HOST, options());
  expect(stdout).toMatch(/#0: .*factorial\(n=2\) at guest\.c:7.*#2: .*factorial\(n=4\) at guest\.c:6.*#3: .*main\(/s);
  expect(stdout).toContain('(int) 401');
});
