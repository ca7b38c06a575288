import { copyFileSync, readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { commandFile, compileWasm, output, redwarf, tempFolder } from '../support/index.js';

const build = (flags: string[], opt = 'O0') => compileWasm(['cache/caller.c', 'cache/tally.c'], { opt, flags });

/** One path that is built again and again, with a cache of its own. */
function project() {
  const folder = tempFolder();
  const [path, cache] = [join(folder, 'app.wasm'), join(folder, 'cache')];
  const put = (module: string) => copyFileSync(module, path);
  const compile = (module: string, form: string, REDWARF_CACHE = cache, flags: string[] = []) => {
    put(module);
    const args = ['--single-threaded', ...flags, join(import.meta.dirname, 'describe.js'), path, form];
    return JSON.parse(output(process.execPath, args, { env: { REDWARF_CACHE } }));
  };
  return { path, cache, put, compile };
}

const answers = ({ code, notes, text }) => ({ code, notes, text });

describe.each([
  ['guest', 'O0', []],
  ['assignable', 'O2', ['-gdwarf-5']],
])('in the %s form at -%s', (form, opt, flags) => {
  test('a module from the cache, or with most units from it, is as it is without', () => {
    const { compile } = project();
    const [first, edited] = [build(flags, opt), build([...flags, '-DEDITED'], opt)];
    const cold = compile(first, form);
    expect(cold.marked).toBe(cold.bodies);
    expect(cold.text).toContain('tally+0x');
    const again = compile(first, form);
    expect(again.marked).toBe(0);
    expect(answers(again)).toEqual(answers(cold));

    const afterEdit = compile(edited, form);
    expect(afterEdit.compilations).toBe(1);
    expect(afterEdit.marked).toBeLessThan(afterEdit.bodies / 4);
    expect(answers(afterEdit)).toEqual(answers(compile(edited, form, 'off')));
  });
});

test('a change to a constant, a name or a line alone is not missed, however many builds came before', () => {
  const { compile } = project();
  const flags = ['-DEDITED'];
  let last = compile(build(flags), 'guest');
  for (const change of ['-DSTEP=4', '-DTOTAL=whole', '-DBLANK_LINES=40']) {
    flags.push(change);
    const next = compile(build(flags), 'guest');
    expect(next.marked).toBeLessThan(next.bodies / 4);
    expect(answers(next)).not.toEqual(answers(last));
    expect(answers(next)).toEqual(answers(compile(build(flags), 'guest', 'off')));
    last = next;
  }
});

test('where V8 makes other code than the cache expects, the module is translated again', () => {
  const { compile, cache } = project();
  const otherCode = ['--wasm-enforce-bounds-checks'];
  compile(build([]), 'guest');
  const changed = compile(build([]), 'guest', cache, otherCode);
  expect(changed.compilations).toBeGreaterThan(1);
  expect(changed.text).toEqual(compile(build([]), 'guest', 'off', otherCode).text);
});

test('so is a unit whose machine code changes with the number of a type', () => {
  const { compile } = project();
  compile(build([]), 'guest');
  const renumbered = build(['-DEDITED', '-DINDIRECT']);
  const changed = compile(renumbered, 'guest');
  expect(changed.compilations).toBe(2);
  expect(changed.text).toEqual(compile(renumbered, 'guest', 'off').text);
});

test.each([
  ['gdb', ['break tally.c:29', 'run', 'print last', 'print *entries@2', 'print calls', 'delete', 'continue', 'bt 2']],
  ['lldb', ['b tally.c:29', 'run', 'p last', 'p entries[1]', 'p calls', 'br delete 1', 'continue', 'bt 2']],
])('%s shows statics and a trap in a unit that was taken over, and after damage to the cache', (name, commands) => {
  const { path, cache, put } = project();
  const session = () => {
    const args = ['debug', path, '--debugger', name, '--batch', commandFile(commands)];
    return redwarf(args, { env: { REDWARF_CACHE: cache } }).stdout;
  };
  const check = (said: string) => {
    expect(said).toMatch(/(= |\(int\) )7\n/);
    expect(said).toMatch(/"elm",\s+count = 6/);
    expect(said).toMatch(/(= |\(int\) )1\n/);
    expect(said).toMatch(/tally ?\(divisor=0\) at .*tally\.c:30/);
  };
  put(build([]));
  session();
  put(build(['-DEDITED']));
  check(session());
  check(session());
  for (const entry of readdirSync(cache)) truncateSync(join(cache, entry), 100);
  check(session());
});
