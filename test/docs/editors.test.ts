import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { codeBlocks } from '../support/docs.js';
import { compileWasm, root, tempFolder, tool } from '../support/index.js';
import { debugAdapter } from './debug-adapter.js';

const SOURCE = join(root, 'examples/list.c');

function workspace() {
  const folder = join(tempFolder(), 'my project');
  mkdirSync(join(folder, 'node_modules'), { recursive: true });
  symlinkSync(root, join(folder, 'node_modules/redwarf'));
  copyFileSync(compileWasm(SOURCE), join(folder, 'app.wasm'));
  writeFileSync(join(folder, 'app.mjs'), codeBlocks('docs/editors.md', 'js')[0]);
  return folder;
}

test("lldb-dap, given the manual's launch.json, stops on a line and shows variables", async () => {
  const cwd = workspace();
  const launchJson = codeBlocks('docs/editors.md', 'json')[0].replaceAll(/\$\{workspaceFolder\}/g, cwd);
  const { event, request, stop } = debugAdapter(tool('lldb-dap'), { cwd });
  onTestFinished(stop);
  const childrenOf = async ({ variablesReference }) => {
    const { variables } = await request('variables', { variablesReference });
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  };

  await request('initialize', { adapterID: 'lldb-dap', linesStartAt1: true, pathFormat: 'path' });
  await Promise.all([event('initialized'), request('launch', JSON.parse(launchJson).configurations[0])]);
  await request('setBreakpoints', { source: { path: SOURCE }, breakpoints: [{ line: 19, condition: 'sum == 8' }] });
  const [{ threadId, reason }] = await Promise.all([event('stopped'), request('configurationDone')]);
  expect(reason).toBe('breakpoint');

  const { stackFrames } = await request('stackTrace', { threadId, levels: 2 });
  expect(stackFrames).toMatchObject([
    { name: 'total', line: 19, source: { path: SOURCE } },
    { name: 'main', line: 25 },
  ]);
  const { scopes } = await request('scopes', { frameId: stackFrames[0].id });
  const locals = await childrenOf(scopes[0]);
  expect(locals.sum.value).toBe('8');
  const at = await childrenOf(locals.at);
  expect(at.name.value).toContain('"birch"');
  const next = await childrenOf((await childrenOf(at.next))['*next']);
  expect(next.score.value).toBe('3');

  await request('setBreakpoints', { source: { path: SOURCE }, breakpoints: [] });
  const [{ exitCode }] = await Promise.all([event('exited'), request('continue', { threadId })]);
  expect(exitCode).toBe(0);
});
