import { describe, expect, test } from 'vitest';
import { ENDLESS, pressControlC, temporaryBreakpoints } from './exercises.js';
import { lineOf, workers } from './programs.js';
import { debugWasm } from './support.js';

describe.each(['gdb', 'gdb18'])('in %s', (binary) => {
  test('eight threads stop at temporary breakpoints, and nowhere else', () => {
    expect(temporaryBreakpoints(binary, 100).size).toBeGreaterThan(1);
  });

  test.each(['next', 'a false condition in Python'])('one press of Ctrl-C ends %s', (name) =>
    pressControlC(binary, ENDLESS[name], 3),
  );

  test('threads share globals, which a condition reads before any stop', () => {
    const begin = `break workers.c:${lineOf('relay/workers.c', 'begin')} if started == 7 && limit == 1234`;
    const commands = [begin, 'run', 'print limit', 'delete', 'watch started', 'continue'];
    const { said } = debugWasm(workers(), commands, { binary });
    expect(said('run')).toMatch(/Breakpoint 1, work \(id=0\)/);
    expect(said('print limit')).toBe('$1 = 1234');
    expect(said('continue')).toMatch(/Old value = 7\nNew value = 8\n/);
  });

  test('a range that the debug registers do not cover exactly is watched', () => {
    const commands = ['break main', 'run', 'watch page.title', 'continue', 'watch page.sums', 'continue', 'continue'];
    const { said } = debugWasm('relay/packed.c', commands, { binary });
    const after = (comment) => `packed.c:${lineOf('relay/packed.c', comment) + 1}\n`;
    expect(said('continue')).toContain(`New value = '\\000' <repeats 17 times>, "z"`);
    expect(said('continue')).toContain(after('title'));
    expect(said('continue', 1)).toContain('New value = {0, 0, 0, 0, 0, 0, 0, 5}');
    expect(said('continue', 1)).toContain(after('sums'));
    expect(said('continue', 2)).toContain('New value = "a", ');
  });
});
