import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { cliPath, compileWasm, output, root, tool } from '../support/index.js';
import { Editor } from './debug-adapter.js';

const module = () => compileWasm('debug/results.cpp', { flags: ['-msimd128'] });

test.each([
  ['gdb18', '(return)'],
  ['lldb', '(Return Value)'],
])('an editor with %s lists the result of a step out', async (binary, label) => {
  const editor = new Editor([process.execPath, cliPath, 'dap'], {});
  onTestFinished(() => void editor.child.kill());
  await editor.begin();
  await editor.ask('launch', { program: module(), debugger: tool(binary) });
  const names = ['get_wide', 'get_mixed', 'get_long_string'];
  await editor.ask('setFunctionBreakpoints', { breakpoints: names.map((name) => ({ name })) });
  const nextResult = async (command) => {
    await editor.stopAfter(command);
    await editor.stopAfter('stepOut');
    const { scopes } = await editor.ask('scopes', { frameId: editor.frameId });
    return (
      await editor.children(
        scopes.find(({ name }) => name === 'Return') ?? scopes.find(({ name }) => name === 'Locals'),
      )
    )[label];
  };
  expect((await nextResult('configurationDone')).value).toBe(`${2n ** 100n}`);
  const members = await editor.children(await nextResult('continue'));
  expect(members).toMatchObject({ weight: { value: '1.5' }, count: { value: '7' } });
  expect((await nextResult('continue')).value).toContain('a string too long to lie inside');
  await editor.stopAfter('next');
  const { scopes } = await editor.ask('scopes', { frameId: editor.frameId });
  for (const scope of scopes) expect(Object.keys(await editor.children(scope)).join()).not.toContain('__wasm');
  expect(await editor.locals()).not.toHaveProperty([label]);
});

test('a front end that speaks MI gets the result of -exec-finish', () => {
  const commands = [
    '-inferior-tty-set TTY',
    '-break-insert -f get_mixed',
    '-exec-run',
    'WAIT',
    '-exec-finish',
    'WAIT',
    '-gdb-exit',
  ];
  const debug = [process.execPath, cliPath, 'debug', module(), '--interpreter=mi', '--debugger', tool('gdb')];
  const script = join(root, 'fixtures/editors/front_end.py');
  const { answers } = JSON.parse(output('mi-client/python', [script, JSON.stringify(commands), ...debug]));
  expect(answers[5].payload).toMatchObject({
    reason: 'function-finished',
    'return-value': '{weight = 1.5, count = 7}',
  });
});
