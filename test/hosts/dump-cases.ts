// What has to hold of a core dump, whoever wrote it.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { debugWasm } from '../debug/support.js';
import { compileWasm, redwarf, tempFolder } from '../support/index.js';
import { at, instrumented, stock } from './support.js';

const FRAMES = RegExp(`#0 .*weigh.*${at('far')}\\n(#[123] .* stack.*\\n){3}#4 .* main`);

/** `dump(module, argument)` gives the path of a dump. */
export function testDumps(dump, { channels, debuggers }) {
  const look = (module, commands, binary = 'gdb') =>
    debugWasm(stock(), commands, { binary, flags: ['--core', dump(module, 'far')] });

  test.each(channels)("an instrumented module's dump has every frame's variables (%s)", (channel) => {
    const commands = ['backtrace', 'print far', 'frame 2', 'print *crate', 'continue', 'set var top = 0', 'print *top'];
    const { said } = look(instrumented(stock(), channel), commands);
    expect(said('backtrace')).toMatch(FRAMES);
    expect(said('backtrace').match(/height=\d/g)).toEqual(['height=0', 'height=1', 'height=2']);
    expect(said('print far')).toMatch(/ 0x7f000000$/);
    expect(said('print *crate')).toMatch(/\{weight = 11, below = 0x[1-9a-f]/);
    expect(said('continue')).toContain('a core dump cannot run');
    expect(said('print *top')).toMatch(/\{weight = 1, /);
  });

  test("a plain module's has the frames, globals and heap, and no locals", () => {
    const { said, stderr } = look(stock(), ['backtrace', 'info locals', 'print mode', 'print *top->below->below']);
    expect(said('backtrace')).toMatch(FRAMES);
    expect(`${said('backtrace')}\n${said('info locals')}`).not.toMatch(/= ?(?! ?<optimized out>)/);
    expect(said('info locals')).toContain('far = <optimized out>');
    expect(said('print mode')).toMatch(/"far"$/);
    expect(said('print *top->below->below')).toMatch(/\{weight = 21, below = 0x0\}/);
    expect(stderr).toContain('no local variables');
  });

  for (const binary of debuggers) {
    test(`${binary} reads one too`, () => {
      const { stdout } = look(instrumented(stock()), ['bt', 'frame select 2', 'p crate->below->weight'], binary);
      expect(stdout).toMatch(/weigh\(.*stack\(height=0\).*stack\(height=1\).*\(int\) 21\n/s);
    });
  }

  test('the dump of another build is refused', () => {
    const other = compileWasm('hosts/stock.c', { opt: 'O1' });
    for (const module of [stock(), instrumented(stock())]) {
      const { status, stderr } = redwarf(['debug', other, '--core', dump(module, 'far')]);
      expect([status, stderr]).toEqual([
        1,
        expect.stringMatching(/^redwarf: \S+: core dump: it is of another module.*\n$/),
      ]);
    }
    const absent = join(tempFolder(), 'absent');
    expect(redwarf(['debug', stock(), '--core', absent]).stderr).toContain(`${absent}: no such file`);
    expect(redwarf(['debug', stock(), '--core', other]).stderr).toContain(`${other}: not a Wasm core dump`);
  });
}
