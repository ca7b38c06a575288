// `redwarf serve`, as a client in any language sees it.
import { chmodSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { Client } from '../../dist/src/jit/serve/client.js';
import { readMessages } from '../../dist/src/jit/serve/messages.js';
import { codeBlocks } from '../support/docs.js';
import { output, redwarf, seededRandom, tempFolder } from '../support/index.js';
import { entryFor, MODULES } from './modules.js';
import { serverCommand } from './support.js';

const INSTANCE = { version: 1, arch: 'x86_64' };
const BUMP = { functions: [entryFor('bump', 0x1000)] };

function request(head, ...values) {
  const parts = values.map((value) => (Buffer.isBuffer(value) ? value : Buffer.from(JSON.stringify(value))));
  return Buffer.concat([Buffer.from(`${[head, ...parts.map(({ length }) => length)].join(' ')}\n`), ...parts]);
}

async function messagesIn(chunks) {
  const messages = [];
  for await (const message of readMessages(ReadableStream.from(chunks))) messages.push(message);
  return messages;
}

function replies(requests, ...flags) {
  const input = Buffer.concat(requests.map((bytes) => Buffer.from(bytes)));
  const { stdout, stderr, status } = redwarf(['serve', ...flags], { input, encoding: null });
  expect([status, String(stderr)]).toEqual([0, '']);
  return messagesIn([stdout]);
}

const summary = ({ verb, number, parts }) => `${verb} ${number}${verb === 'error' ? `: ${parts[0]}` : ''}`;

test("the manual's client prints what the manual says", () => {
  const cwd = tempFolder();
  writeFileSync(join(cwd, 'app.wasm'), MODULES.tally);
  writeFileSync(join(cwd, 'code.json'), JSON.stringify(BUMP));
  writeFileSync(join(cwd, 'redwarf'), `#!/bin/sh\nexec ${serverCommand()}`);
  chmodSync(join(cwd, 'redwarf'), 0o755);
  const env = { PATH: cwd + delimiter + process.env.PATH };
  const printed = output('python3', ['-c', codeBlocks('docs/serve.md', 'python')[0]], { cwd, env });
  expect(printed).toBe(codeBlocks('docs/serve.md', 'text')[0]);
});

test('a whole map opens in one request, and its image has the lines, with the flags applied', async () => {
  const opening = request('open 3', MODULES.tally, { ...INSTANCE, ...BUMP });
  const all = await replies([request('hello 1'), opening], '--prefix-map', '/=/moved/');
  expect(all.map(summary)).toEqual(['ok 1', 'register 0', 'register 1', 'ok 3']);
  expect(JSON.parse(all[3].parts[0]).functions.kept).toBe(1);
  const path = join(tempFolder(), 'elf');
  writeFileSync(path, all[2].parts[0]);
  expect(output('llvm-symbolizer', ['-e', path, '0x1001'])).toMatch(/^bump\n\/moved\/.*tally\.c:11/);
});

test('each bad request fails alone', async () => {
  const exchanges = [
    [request('close 1'), /^error 1: the first request must be "hello"/],
    [request('hello 2'), /^error 2: .*speaks version 1/],
    [request('hello 1', { pid: -1 }), /^error 1: pid: expected a whole number/],
    [request('hello 1', { pid: process.pid, later: true }), /^ok 1/],
    [request('hello 1'), /^error 1: "hello" comes only once/],
    ['\nwhat is this?\x1b\n', /^error 0: expected .*"what is this\?\\x1b"/],
    [`${'x'.repeat(200_000)}\n`, /^error 0: .{0,200}$/],
    [request('constructor 1', {}), /^error 1: unknown request "constructor"/],
    [request('open 1', MODULES.tally), /^error 1: "open" has 1 parts/],
    [request('open 1', MODULES.tally, { ...INSTANCE, arch: 'vax' }), /^error 1: .*arch/],
    [request('open 1', MODULES.tally.subarray(0, 100), INSTANCE), /^error 1: (?!internal)/],
    [request('open 1', MODULES.tally, { ...INSTANCE, stubs: 1 }), /^register 0/, /^unregister 0/, /^error 1: .*stubs/],
    [request('open 1', MODULES.tally, INSTANCE), /^register 0/, /^ok 1/],
    [request('open 1', MODULES.tally, INSTANCE), /^error 1: module 1 is already open/],
    [request('add 2', BUMP), /^error 2: module 2 is not open/],
    [request('add 1', BUMP.functions[0]), /^error 1: unknown key "index"/],
    [request('add 1', null), /^error 1: expected a JSON object/],
    [request('add 1', BUMP), /^register 1/, /^ok 1/],
    [request('replace 1', { functions: [{ ...BUMP.functions[0], size: -1 }] }), /^error 1: .*functions\[0\]\.size/],
    [request('remove 1', [0x1000, null]), /^error 1: \[1\]: expected a whole number/],
    [request('remove 1', ['0x1000']), /^unregister 1/, /^ok 1/],
    [request('close 1'), /^unregister 0/, /^ok 1/],
    ['open 1 1000 2\ncut short'],
  ];
  const all = await replies(exchanges.map(([bytes]) => bytes));
  const expected = exchanges.flatMap(([, ...patterns]) => patterns.map((pattern) => expect.stringMatching(pattern)));
  expect(all.map(summary)).toEqual(expected);
});

test('messages may arrive a byte at a time', async () => {
  const bytes = Buffer.concat([request('open 12', Buffer.from('a\nb'), Buffer.alloc(0)), request('close 3')]);
  expect(await messagesIn(Array.from(bytes, (byte) => Buffer.of(byte)))).toEqual([
    { verb: 'open', number: 12, parts: [Buffer.from('a\nb'), Buffer.alloc(0)] },
    { verb: 'close', number: 3, parts: [] },
  ]);
});

test("the client's spare memory is never lent twice, and comes back whole", () => {
  const client = new Client({ spareAddress: 1000, spareSize: 64 }, () => {});
  const random = seededRandom(1);
  const lent = [];
  for (let round = 0; round < 2000; round++) {
    const size = 1 + (random.u32() % 16);
    const start = client.reserve(size);
    if (start === undefined) client.release(...lent.splice(random.u32() % lent.length, 1)[0]);
    else {
      expect(start >= 1000 && start + size <= 1064).toBe(true);
      expect(lent.filter(([from, length]) => from < start + size && start < from + length)).toEqual([]);
      lent.push([start, size]);
    }
  }
  for (const stretch of lent) client.release(...stretch);
  expect(client.reserve(64)).toBe(1000);
});
