// Artifacts of the `wasmtime` command. It alone has `-D guest-debug`.
import { copyFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { codeBlocks } from '../support/docs.js';
import { cliPath, output, redwarf, tempFolder, tool } from '../support/index.js';
import { cli } from './hosts.js';
import { checkState, compareLocals } from './read-map.js';
import { checkScenario, SCENARIOS } from './scenarios.js';
import { checkComponent, checkLldbSession, checkSession, checkUnwinding } from './sessions.js';
import { attach, inTemp, orders } from './support.js';

describe.each([cli('guest-debug'), cli('optimized guest-debug')])('$name', (host) => {
  test('GDB shows the source, and the machine code is unchanged', () => checkSession(host));
  test('unwinding is right at every instruction', () => checkUnwinding(host));
  test('memories, globals, locals and operands', () => checkState(cli(host.route, ['-W', 'threads,shared-memory'])));
  test('every local of optimized code is as under Winch', async () => {
    expect(await compareLocals(host, cli('winch'))).toBe(1);
  });
});

test('LLDB shows the source', () => checkLldbSession(cli('guest-debug')));

test('every core module of a component is covered', () => checkComponent(cli('guest-debug')));

test.each(SCENARIOS)("Wasmtime's scenario $name", (scenario) => checkScenario(cli('guest-debug'), scenario));

test.each(['address-map=n', 'symbols=n'])('-D %s is refused by name', (flag) => {
  const compiled = cli('plain', ['-D', flag]).compile(orders());
  const { status, stderr } = redwarf(['attach', orders(), compiled, '-o', inTemp('out')]);
  expect([status, stderr]).toEqual([1, expect.stringContaining(`without -D ${flag}`)]);
});

test('inlining is named in a note', () => {
  expect(attach(cli('plain', ['-C', 'inlining=y']), orders()).stderr).toContain('compile with -C inlining=n');
});

test("the manual's example stops in main", () => {
  const cwd = tempFolder();
  copyFileSync(orders(), join(cwd, 'app.wasm'));
  const example = codeBlocks('docs/wasmtime.md', 'sh')[0].replace('app.c:', 'orders.c:');
  const script = `redwarf() { "$NODE" "$REDWARF" "$@"; }\n${example}`;
  const PATH = dirname(tool('wasmtime')) + delimiter + process.env.PATH;
  const text = output('sh', ['-ec', script], { cwd, env: { PATH, NODE: process.execPath, REDWARF: cliPath } });
  expect(text).toMatch(/Breakpoint 1[.\d]*, main \(\)\s+at .*orders.c:\d+/);
});
