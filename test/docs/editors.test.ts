import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { lineOf } from '../debug/programs.js';
import { onTerminal } from '../debug/support.js';
import { codeBlocks } from '../support/docs.js';
import { cliPath, compileWasm, fixture, redwarf, root, tempFolder, tool } from '../support/index.js';
import { tickets } from '../toolchains/builds.js';
import { Editor } from './debug-adapter.js';

const FIXTURE = 'editors/orchard.c';
const source = { path: join(root, 'fixtures', FIXTURE) };
const line = (mark) => lineOf(FIXTURE, mark);
const library = () => compileWasm('editors/callback.c', { linkFlags: ['-nostdlib', '-Wl,--no-entry'] });
const ADAPTER = [process.execPath, cliPath, 'dap'];

/** The manual's configuration, in a project that has installed redwarf. */
function manualsConfiguration() {
  const folder = join(tempFolder(), 'my project');
  mkdirSync(join(folder, 'node_modules/.bin'), { recursive: true });
  symlinkSync(cliPath, join(folder, 'node_modules/.bin/redwarf'));
  copyFileSync(compileWasm(FIXTURE), join(folder, 'app.wasm'));
  return JSON.parse(codeBlocks('docs/editors.md', 'json')[0].replaceAll(/\$\{workspaceFolder\}/g, folder))
    .configurations[0];
}

async function begun(command = ADAPTER, options = {}) {
  const editor = new Editor(command, options);
  onTestFinished(() => void editor.child.kill());
  await editor.begin();
  return editor;
}

test("the manual's launch.json stops on a line, and a watch follows pointers", async () => {
  const configuration = manualsConfiguration();
  const editor = await begun([
    process.execPath,
    configuration.debugAdapterExecutable,
    ...configuration.debugAdapterArgs,
  ]);
  // As VS Code does, which awaits none of these before it sends the next.
  const launched = editor.ask(configuration.request, configuration);
  await editor.ask('setBreakpoints', { source, breakpoints: [{ line: line('crop') }] });
  await editor.ask('setExceptionBreakpoints', { filters: [] });
  expect((await editor.stopAfter('configurationDone')).at).toBe(`harvest:${line('crop')}`);
  await launched;
  expect(await editor.evaluate('at->next->score + 1')).toBe('6');
  expect(editor.output.stdout).toMatch(/^2 arguments\nsecond, /);
  editor.child.stdin.end();
  expect(await editor.exited).toEqual([0, null]);
});

describe.each(['gdb18', 'lldb'])('an editor with %s', (binary) => {
  let editor: Editor;
  let configuration: object;
  let id: number;
  const expectConditionalStop = (stop) => {
    expect(stop).toMatchObject({ reason: 'breakpoint', hitBreakpointIds: [id], at: `harvest:${line('crop')}` });
    return expect(editor.evaluate('sum')).resolves.toBe('16');
  };
  beforeAll(() => {
    editor = new Editor(ADAPTER);
    configuration = { program: compileWasm(FIXTURE), debugger: tool(binary), args: ["it's"], env: { SEASON: 'fall' } };
    return editor.begin();
  });
  afterAll(() => editor.child.kill());

  test('stops at a conditional breakpoint that was set before the launch', async () => {
    const breakpoints = [{ line: line('crop'), condition: 'at->next && at->next->score == 3' }];
    [{ id }] = (await editor.ask('setBreakpoints', { source, breakpoints })).breakpoints;
    await editor.ask('launch', configuration);
    const stop = await editor.stopAfter('configurationDone');
    await expectConditionalStop(stop);
    expect(editor.breakpointEvents.at(-1)).toMatchObject({ id, verified: true, line: line('crop') });
    expect(stop.frames[0].source).toMatchObject(source);
    expect(stop.frames.map(({ name }) => name).join()).toMatch(/^harvest,main,(_[\w.]*,)+\d\d frames of the engine$/);
  });

  test("has the program's output so far", () => {
    expect(editor.output.stdout).toMatch(/^1 arguments\nit's, é, fall\n/);
  });

  test('opens variables through pointers', async () => {
    // Each debugger has a level of its own between a pointer and the members.
    const members = async (pointer) => {
      const children = await editor.children(pointer);
      return children.score ? children : editor.children(Object.values(children)[0]);
    };
    const at = await members((await editor.locals()).at);
    expect(at.name.value).toContain('"birch"');
    expect((await members(at.next)).score.value).toBe('3');
  });

  test('evaluates watches, hovers and commands, in any frame', async () => {
    const { stackFrames } = await editor.ask('stackTrace', { threadId: editor.threadId, startFrame: 1, levels: 1 });
    expect(await editor.evaluate('at->next->score + 1')).toBe('4');
    expect(await editor.evaluate('at->next->name', 'hover')).toContain('"ash"');
    expect(await editor.evaluate('row->next->score * argc', 'watch', stackFrames[0].id)).toBe('10');
    expect(await editor.evaluate('p at->next == row->next->next', 'repl')).toMatch(/= 1\n|true/);
    await expect(editor.evaluate('nothing')).rejects.toThrow(/nothing/);
  });

  test('steps in, out and over', async () => {
    expect((await editor.stopAfter('stepIn')).at).toBe(`doubled:${line('doubled')}`);
    expect((await editor.stopAfter('stepOut')).at).toBe(`harvest:${line('crop')}`);
    expect(await editor.stopAfter('next')).toMatchObject({ reason: 'step', at: `harvest:${line('add')}` });
  });

  test('stops where data changes, and restarts with its other breakpoint', async () => {
    const { parent, name } = (await editor.locals()).sum;
    const { dataId } = await editor.ask('dataBreakpointInfo', { variablesReference: parent, name });
    const { breakpoints } = await editor.ask('setDataBreakpoints', { breakpoints: [{ dataId, accessType: 'write' }] });
    expect(breakpoints).toMatchObject([{ verified: true }]);
    expect((await editor.stopAfter('continue')).reason).toBe('data breakpoint');
    expect(await editor.evaluate('sum')).toBe('26');
    await editor.ask('setDataBreakpoints', { breakpoints: [] });
    await expectConditionalStop(await editor.stopAfter('restart', { arguments: { ...configuration, args: ['wait'] } }));
  });

  test('sets a value, and pauses', async () => {
    await editor.assign((await editor.locals()).sum, '100');
    await editor.ask('continue', { threadId: editor.threadId });
    await expect.poll(() => editor.output.stdout, { timeout: 60_000 }).toMatch(/sum 116\n$/);
    const { frames } = await editor.stopAfter('pause');
    expect(frames.map(({ name }) => name)).toContain('main');
  });

  test('runs to the end, and leaves', async () => {
    await editor.evaluate('waiting = 0');
    expect(await editor.until('exited', 'continue')).toEqual({ exitCode: 7 });
    await editor.ask('disconnect');
    expect(await editor.exited).toEqual([0, null]);
  });

  test('debugs a Node script', async () => {
    const other = await begun();
    await other.ask('launch', { program: fixture('editors/callback.mjs'), args: [library()], debugger: tool(binary) });
    await other.ask('setFunctionBreakpoints', { breakpoints: [{ name: 'inner' }] });
    const { frames } = await other.stopAfter('configurationDone');
    expect(frames.map(({ name }) => name).join()).toMatch(
      /^inner,\d+ frames of the engine,outer,\d+ frames of the engine$/,
    );
  });

  test('attaches to a process, which outlives the session', async () => {
    const args = ['--import', join(root, 'dist/src/register.js'), fixture('editors/echo.mjs'), library()];
    const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'inherit'] });
    onTestFinished(() => void child.kill('SIGKILL'));
    await once(child.stdout, 'data');
    const other = await begun();
    await other.ask('attach', { pid: child.pid, debugger: tool(binary) });
    await other.ask('setFunctionBreakpoints', { breakpoints: [{ name: 'inner' }] });
    child.stdin.write('41');
    expect((await other.stopAfter('configurationDone')).at).toMatch(/^inner:/);
    expect(await other.evaluate('depth')).toBe('41');
    const [[answer]] = await Promise.all([once(child.stdout, 'data'), other.ask('disconnect')]);
    expect(String(answer)).toBe('42\n');
  });

  test('gives the program a file as its input', async () => {
    const [other, stdin] = [await begun(), join(tempFolder(), 'my input')];
    writeFileSync(stdin, '20');
    await other.ask('launch', { program: compileWasm('editors/asker.c'), debugger: tool(binary), stdin });
    expect(await other.until('exited', 'configurationDone')).toEqual({ exitCode: 21 });
  });

  test("runs the program in the editor's terminal", async () => {
    const other = new Editor(ADAPTER);
    onTestFinished(() => void other.child.kill());
    const started = new Promise((resolve) => other.offerTerminal(resolve));
    await other.begin({ supportsRunInTerminalRequest: true });
    const program = compileWasm('editors/asker.c');
    const launched = other.ask('launch', { program, debugger: tool(binary), console: 'integratedTerminal' });
    const start = `const [program, ...args] = process.argv.slice(1); child_process.spawnSync(program, args, { stdio: 'inherit' })`;
    const terminal = onTerminal(['-e', start, ...(await started)], 170_000);
    onTestFinished(terminal.close);
    await launched;
    const exited = other.until('exited', 'configurationDone');
    await terminal.until(/How many/);
    terminal.type('41\n');
    await terminal.until(/got 41/);
    expect(await exited).toEqual({ exitCode: 42 });
    await other.ask('disconnect');
    await expect(terminal.until(/nothing more/)).rejects.toThrow('the session ended');
  });

  test('stops where an exception is thrown', async () => {
    const other = await begun();
    await other.ask('setExceptionBreakpoints', { filters: ['throw'] });
    await other.ask('launch', { program: tickets('JavaScript'), debugger: tool(binary) });
    const { reason, frames } = await other.stopAfter('configurationDone');
    expect([reason, frames[1].name]).toEqual(['exception', expect.stringMatching(/^take/)]);
  });

  test('stops on entry, and at a function', async () => {
    const other = await begun();
    await other.ask('launch', { ...configuration, stopOnEntry: true });
    await other.ask('setFunctionBreakpoints', { breakpoints: [{ name: 'doubled', condition: 'score == 3' }] });
    expect((await other.stopAfter('configurationDone')).at).toBe(`main:${line('first')}`);
    expect((await other.stopAfter('continue')).at).toBe(`doubled:${line('doubled')}`);
    expect(await other.evaluate('score')).toBe('3');
  });
});

test('a launch that cannot work says what to do', async () => {
  const program = compileWasm(FIXTURE);
  const editor = await begun(ADAPTER, { env: { PATH: tempFolder() } });
  const launch = (configuration) => expect(editor.ask('launch', configuration)).rejects;
  await launch({ program }).toThrow(/no debugger on PATH has a debug adapter: install GDB 14 or later, or lldb-dap/);
  await launch({ program, debugger: tool('gdb') }).toThrow(/gdb has no debug adapter: install GDB 14/);
  const usable = { program, debugger: tool('lldb') };
  await launch({ ...usable, program: 'absent.wasm' }).toThrow(/absent\.wasm/);
  await launch({ ...usable, program: undefined }).toThrow(/names no "program"/);
  await launch({ ...usable, cwd: '/absent' }).toThrow(/no such folder/);
  await launch({ ...usable, stdin: '/absent' }).toThrow(/"stdin": cannot read/);
  await launch({ ...usable, console: 'integratedTerminal' }).toThrow(/offers no terminal/);
  await launch({ ...usable, engine: 'steam' }).toThrow(/steam/);
});

test('input that is not DAP gets one line', () => {
  const { status, stderr } = redwarf(['dap'], { input: 'Content-Length: 2\r\n\r\n{]' });
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^redwarf: a DAP message is not JSON: .*\n$/)]);
});
