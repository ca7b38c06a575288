import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { lineOf } from '../debug/programs.js';
import { Editor } from '../docs/debug-adapter.js';
import { cliPath, compileWasm, root, tool } from '../support/index.js';

const FIXTURE = 'editors/orchard.c';
const line = (mark) => lineOf(FIXTURE, mark);

test.each(['gdb18', 'lldb'])('an editor with %s stops, evaluates, steps, assigns and pauses', async (binary) => {
  const editor = new Editor([process.execPath, cliPath, 'dap']);
  onTestFinished(() => void editor.child.kill());
  await editor.begin();
  const breakpoints = [{ line: line('crop'), condition: 'at->next && at->next->score == 3' }];
  await editor.ask('setBreakpoints', { source: { path: join(root, 'fixtures', FIXTURE) }, breakpoints });
  const program = compileWasm(FIXTURE);
  await editor.ask('launch', { program, engine: 'portable', debugger: tool(binary), args: ['wait'] });
  expect((await editor.stopAfter('configurationDone')).at).toBe(`harvest:${line('crop')}`);
  expect(await editor.evaluate('at->next->score + sum')).toBe('19');
  expect((await editor.stopAfter('stepIn')).at).toBe(`doubled:${line('doubled')}`);
  expect((await editor.stopAfter('stepOut')).at).toBe(`harvest:${line('crop')}`);

  await editor.assign((await editor.locals()).sum, '100');
  await editor.ask('continue', { threadId: editor.threadId });
  await expect.poll(() => editor.output.stdout, { timeout: 60_000 }).toMatch(/sum 116\n$/);
  expect((await editor.stopAfter('pause')).frames.map(({ name }) => name)).toContain('main');
  await editor.evaluate('waiting = 0');
  expect(await editor.until('exited', 'continue')).toEqual({ exitCode: 7 });
});
