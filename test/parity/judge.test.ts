// The judge has to catch what it is there to catch.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { compileNative, fixture, tempFolder, tool } from '../support/index.js';
import { askDebugger, guidedJob, nativeAnswers, stockDebugger } from './ask.js';
import { judge } from './judge.js';
import { moduleAnswers } from './module-answers.js';
import { planFor, wasmBuild } from './programs.js';

const path = fixture('parity/stack_machine.c');

const named = (results, wanted) =>
  results.filter(({ verdict }) => verdict === wanted).map(({ verb, subject }) => `${verb} ${subject}`);

describe.each(['gdb', 'lldb'])('a native build with planted faults, in %s', (kind) => {
  const choice = { kind, binary: tool(kind) };
  const plan = planFor(path, { kind, optimized: false });

  function judged(...edits) {
    const copy = join(tempFolder(), plan.source);
    const edited = edits.reduce((text, [from, to]) => text.replaceAll(from, to), readFileSync(path, 'utf8'));
    writeFileSync(copy, edited);
    const natives = nativeAnswers(path, plan, choice);
    // Not position-independent, so that no address of code or data is the same as in the reference.
    const program = compileNative(copy, { linkFlags: ['-no-pie'] });
    return judge(natives, askDebugger(guidedJob(plan, natives), kind, stockDebugger(choice, [program])).answers);
  }

  test('is all right with none, at other addresses', () => {
    const results = judged();
    expect(results.length).toBeGreaterThan(60);
    expect(named(results, 'right')).toHaveLength(results.length);
  });

  test('is wrong in a number, a string and a function, also behind pointers; missing where a name is gone', () => {
    const results = judged(['calls = 100', 'calls = 200'], ['"multiply"', '"times"'], ['print_value', 'show']);
    expect(named(results, 'wrong')).toEqual(
      expect.arrayContaining(['print info->name', 'global operations', 'print machine.report', 'variable m']),
    );
    expect(named(results, 'missing')).toEqual(expect.arrayContaining(['print calls', 'variable label']));
    expect(named(results, 'right')).toContain('print m->top[-1]');
    const others = judged(['calls = 100', 'calls = 200'], ['steps', 'count']);
    expect(new Set(named(others, 'wrong'))).toContain('print calls');
    expect(new Set(named(others, 'missing'))).toEqual(new Set(['variable steps']));
  });
});

describe('printed text', () => {
  const verdictOf = (expected, shown) =>
    judge([{ stop: 1, verb: 'dynamic', text: expected }], [{ stop: 1, text: shown }])[0].verdict;

  test.each([
    ['{next = 0x5555 <pool+8>, name = 0x7fff "a"}', '{next = 0x400, name = 0x10 "a"}', 'right'],
    ['{next = 0x5555}', '{next = 0x0}', 'wrong'],
    ['0x5555 "left"', '0x400 "right"', 'wrong'],
    ['{x = 1.5, y = -2}', '{x = 1.5, y = 2}', 'wrong'],
    ['{x = 1.5, y = -2}', '{x = 1.5, y = <optimized out>}', 'missing'],
    ['{<Base> = {id = 1}, size = 2}', '{id = 9}', 'wrong'],
    ['{<Base> = {id = 1}, size = 2}', '{id = 1}', 'missing'],
    ['0x5555 "left"', '{__ptr = 1024}', 'missing'],
  ])('%s against %s is %s', (expected, shown, verdict) => {
    expect(verdictOf(expected, shown)).toBe(verdict);
  });
});

describe('optimized code', () => {
  const leaf = (value) => ({ stop: 1, verb: 'variable', leaves: value === undefined ? {} : { '': value } });

  test.each([
    ['7', '7', 'right'],
    [undefined, '7', 'missing'],
    ['8', '7', 'wrong'],
    ['8', undefined, 'wrong'],
    ['8', '9', 'wrong'],
    ['8', '8', 'module wrong'],
    [undefined, '8', 'withheld'],
    [undefined, undefined, 'unlocated'],
  ])('where the native build has 7, we show %s and the module says %s: %s', (shown, own, verdict) => {
    expect(judge([leaf('7')], [leaf(shown)], [leaf(own)])[0].verdict).toBe(verdict);
  });

  test.each(['packet.c', 'devices.cpp', 'calculator.rs'])(
    "the module's own answers for %s at -O0 are native",
    (name) => {
      const program = fixture(`parity/${name}`);
      const plan = planFor(program, { kind: 'gdb', optimized: true });
      const natives = nativeAnswers(program, plan, { kind: 'gdb', binary: tool('gdb') }).sort(
        (a, b) => a.stop - b.stop,
      );
      const own = moduleAnswers(wasmBuild(program, 'O0'), guidedJob(plan, natives), []);
      const variables = (answers) => answers.filter((_, index) => ['variable', 'global'].includes(natives[index].verb));
      expect(variables(own).length).toBeGreaterThan(10);
      expect(variables(own).map(({ leaves }) => leaves)).toEqual(variables(natives).map(({ leaves }) => leaves));
    },
  );
});
