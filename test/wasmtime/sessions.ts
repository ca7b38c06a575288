// What a debugger must show of an attached artifact, whichever host runs it.
import { expect } from 'vitest';
import { fixture, output } from '../support/index.js';
import { attach, marked, ORDERS_OUTPUT, orders, pipeline, printed } from './support.js';

const frames = (text) => [...text.matchAll(/^#\d+ +(?:0x\w+ in )?(\S+) .*?(?:at \S*?(\w+\.c:\d+))?$/gm)];
const backtrace = (text) => frames(text).map(([, name, line]) => (line ? `${name} ${line}` : name));

const contents = (path, section) =>
  output('llvm-objcopy', [`--dump-section=${section}=-`, path, '/dev/null'], { encoding: 'buffer' });

/** Lines, frames, variables, statics and stepping, and then the program's own result. */
export function checkSession(host) {
  const { compiled, artifact } = attach(host, orders());
  for (const section of ['.text', '.eh_frame']) {
    expect(contents(artifact, section).equals(contents(compiled, section)), section).toBe(true);
  }
  expect(output('llvm-dwarfdump', ['--verify', artifact])).toContain('No errors.');
  const { stdout } = host.gdb(artifact, [
    ...[`break ${marked('cost')}`, 'run', 'continue', 'delete', 'backtrace 6'],
    ...['print full', 'print discount', 'print *order', 'print shipped', 'print revenue'],
    ...['up-silently 2', 'print day', 'print order', 'down-silently 2'],
    ...['finish', 'next', 'next', 'print amount', 'continue'],
  ]);
  const [cost, ship, main, ...outer] = backtrace(stdout);
  expect([cost, ship, main]).toEqual(['cost', 'ship', 'main'].map((name) => `${name} ${marked(name)}`));
  expect(outer[2]).toMatch(/^wasm\[0\]::array_to_wasm_trampoline\[\d+\]$/);
  expect(stdout).toContain('// count\n');
  expect(stdout).toContain(ORDERS_OUTPUT);
  const order = '{quantity = 4, price = 2.5}';
  const values = ['10', '2', order, '44', '5000000009', '2', order, '8'];
  if (host.route === 'plain') expect(new Set(printed(stdout))).toEqual(new Set(['<optimized out>']));
  else expect(printed(stdout)).toEqual(values);
}

export function checkLldbSession(host) {
  const commands = [`b ${marked('cost')}`, 'run', 'bt', 'v full discount', 'p shipped', 'frame select 2', 'v order'];
  const { stdout } = host.lldb(attach(host, orders()).artifact, commands);
  expect(stdout).toMatch(new RegExp(`#1: .*\`ship\\(.*discount=1\\) at ${marked('ship')}`));
  expect(stdout).toMatch(/#5: .*`wasm\[0\]::array_to_wasm_trampoline/);
  for (const value of ['full = 10\n', '(int) 40\n', '(quantity = 4, price = 2.5)']) expect(stdout).toContain(value);
}

/** Unwinds at every instruction of a leaf, of a function that calls, and of the trampoline to the host's `fd_write`. */
export function checkUnwinding(host) {
  const { artifact } = attach(host, orders());
  const walk = (name) => `python walk(${name})`;
  const { stdout, stderr } = host.gdb(artifact, [
    ...[`source ${fixture('wasmtime/walk.py')}`, 'tbreak orders.c:main', 'run', walk('"cost"'), walk('"ship"')],
    ...['tbreak __wasi_fd_write', 'continue', 'python step_into("wasm_to_array_trampoline")', 'python walk()'],
  ]);
  const walks = [...stdout.matchAll(/^WALK (.*)/gm)].map(([, json]) => JSON.parse(json));
  expect(walks, stderr).toMatchObject([
    { callers: ['ship', 'main'], faults: [] },
    { callers: ['main', '_start'], faults: [] },
    { callers: ['__wasi_fd_write', 'writev'], faults: [] },
  ]);
  for (const { steps } of walks) expect(steps).toBeGreaterThan(10);
}

/** Both modules of a component in one backtrace, each with its own memory. */
export function checkComponent(host, start?) {
  const { artifact, report } = attach(host, pipeline());
  expect(report.functions).toEqual({ kept: 5, lost: 0 });
  const ask = ['print input', 'print scaled', 'print factor'];
  const line = marked('work', 'stage.c');
  const commands = [`break ${line}`, 'run', ...ask, 'continue', 'backtrace 3', ...ask, 'up-silently 2', ...ask];
  const { stdout } = host.gdb(artifact, [...commands, 'continue'], start);
  expect(backtrace(stdout)).toEqual([`work ${line}`, expect.stringMatching(/^wasm\[2\]::function/), `work ${line}`]);
  expect(printed(stdout).join(' ')).toBe('2 6 3 6 30 5 2 6 3');
  expect(stdout).toContain('exited normally');
}
