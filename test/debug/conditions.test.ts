// The relay evaluates plain conditions itself. GDB on the native build evaluates them all, and is the judge.
import { describe, expect, test } from 'vitest';
import { debug, project, SHELVED, script } from '../applications/project.js';
import { cliPath, compileNative, compileWasm, seededRandom, tool } from '../support/index.js';
import { lineOf } from './programs.js';
import { debugPlain, debugWasm, onTerminal } from './support.js';

const SOURCE = 'relay/conditions.cpp';
const [FIRST, LAST] = ['first', 'last'].map((comment) => lineOf(SOURCE, comment));
const LEAVES = [
  ...['step', 'hash', 'wide', 'cell->tiny', 'cell->half', 'first.tiny', 'cell->next->half'],
  ...['cell->row[hash % 4]', '*first.row', '3', '-2', '0x80000000', '255u'],
];
const ARITHMETIC = ['+', '-', '*', '&', '|', '^', '/ 7 +', '% -5 -'];
const COMPARISONS = ['==', '!=', '<', '<=', '>', '>='];
/** GDB's bytecode is wrong for these, or its compiler fails an assertion. */
const TREACHEROUS = ['turn == -3', 'cell - cell->next < 0', 'cell->inherited == 2', 'huge != 0', '(step << 31) < 0'];

function randomConditions(seed) {
  const { pick, below } = seededRandom(seed);
  const number = (depth) =>
    depth === 0
      ? pick(LEAVES)
      : `${pick(['', '', '-', '~', '!'])}(${number(depth - 1)} ${pick(ARITHMETIC)} ${number(below(depth))})`;
  const comparison = () => `${number(below(3))} ${pick(COMPARISONS)} ${number(below(2))}`;
  const forms = [
    comparison,
    () =>
      `${comparison()} ${pick(['&&', '||'])} ${pick([comparison(), 'cell->next != cell', 'odd', 'cell->shade == DARK'])}`,
  ];
  return Array.from({ length: LAST - FIRST + 1 }, () => pick(forms)());
}

/** One round of the program for each list of conditions. */
function counting(rounds) {
  const round = (conditions) => [
    conditions.flatMap((condition, at) => [`break conditions.cpp:${FIRST + at} if ${condition}`, 'ignore $bpnum 99']),
    ['set debug remote on', 'continue', 'set debug remote off'],
    'python print([point.hit_count for point in gdb.breakpoints()[1:]])',
    'delete 2-999',
  ];
  return ['break pause_between', 'run', ...rounds.flatMap(round)];
}

const hitCounts = ({ stdout }) => stdout.match(/^\[[\d, ]+\]$/gm).map(JSON.parse);

describe.each(['gdb', 'gdb18'])('in %s', (binary) => {
  test('each condition is true as often as in the native build', () => {
    const rounds = [...[1, 2, 3, 4].map(randomConditions), ...TREACHEROUS.slice(0, 3).map((condition) => [condition])];
    const commands = counting([...rounds, TREACHEROUS]);
    const ours = debugWasm(SOURCE, commands, { binary });
    const expected = hitCounts(debugPlain([compileNative(SOURCE)], commands, { binary }));
    expect(hitCounts(ours)).toEqual(expected);
    expect(expected.flat().filter((count) => count > 0 && count < 12).length).toBeGreaterThan(30);
    expect(new Set(ours.stdout.match(/\$Z0,\w+,1;X\w+,\w+/g)).size).toBeGreaterThan(40);
  });

  test('GDB hears only of the hit that counts, and its own breakpoint at that place still stops', () => {
    const commands = [
      `break conditions.cpp:${FIRST} if step == 4 && cell->next`,
      'break probe if step == 99',
      'run',
      'set debug remote on',
      'continue',
      'set debug remote off',
      'print step',
      `tbreak conditions.cpp:${lineOf(SOURCE, 'call')} if turn == 5`,
      'continue',
      'step',
      `until conditions.cpp:${FIRST}`,
      'print step',
    ];
    const { said } = debugWasm(SOURCE, commands, { binary });
    expect(said('continue').match(/Packet received: T05swbreak/g)).toHaveLength(1);
    expect(said('print step')).toBe('$1 = 4');
    expect(said(commands.at(-2))).toContain('// first');
    expect(said('print step', 1)).toBe('$2 = 5');
  });

  test('a breakpoint on the instruction after a false one still stops', () => {
    const commands = [
      ...[`tbreak conditions.cpp:${FIRST}`, 'run', 'x/2i $pc', 'break *$_', 'break *$pc if step > 99'],
      ...['continue', 'continue', 'print step', 'continue', 'print step'],
    ];
    const { said } = debugWasm(SOURCE, commands, { binary });
    expect(said('x/2i $pc')).toContain('movabs');
    expect([0, 1].map((nth) => said('print step', nth).split(' = ')[1])).toEqual(['-5', '-4']);
  });

  test('a condition that was set at the prompt before the run is relayed too', async () => {
    const terminal = onTerminal([cliPath, 'debug', compileWasm(SOURCE), '--debugger', tool(binary)]);
    await terminal.until(/\(gdb\) /);
    terminal.type(`set height 0\nbreak conditions.cpp:${FIRST} if step == 4\nset debug remote on\nrun\n`);
    const log = await terminal.until(/Breakpoint 1, /);
    terminal.close();
    const [, address] = /\$Z0,(\w+),1;X/.exec(log);
    expect(log.split(`$z0,${address},`)).toHaveLength(2);
  });

  test('a condition outlives one of its modules', () => {
    const folder = project({
      'child.js': script("load('left').parse(Number(process.argv[2]));"),
      'parent.js': script(`const { parse } = load('left');
        require('node:child_process').execFileSync(process.execPath, ['child.js', '5']);
        parse(20); parse(1); parse(30);`),
    });
    const commands = [`break ${SHELVED} if pages > 9`, 'run', 'print pages', 'continue', 'print pages', 'continue'];
    const text = debug(folder, ['parent.js'], commands, binary);
    expect(text).toMatch(/\$1 = 20\n.*\$2 = 30\n.*exited normally/s);
  });

  test('a negative value that the optimizer computes still stops', () => {
    const module = compileWasm('relay/computed.c', { opt: 'O2' });
    const commands = [`break computed.c:${lineOf('relay/computed.c', 'stop')} if below == -7`, 'run', 'print count'];
    expect(debugWasm(module, commands, { binary }).said('print count')).toBe('$1 = 3');
  });
});
