// Holds each cell of the table in docs/features.md true.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { page } from '../support/docs.js';
import { compileWasm, gdb, root, tempFolder } from '../support/index.js';
import { type Check, PROGRAMS } from './features.js';
import { debugOverMi, debugPlain, debugWasm, launched, type Session } from './support.js';

const ERROR =
  /^error|Error in|Cannot |Attempt to|No symbol|There is no|not an lvalue|not a modifiable|Invalid|can't|optimized out/im;
const LOAD_SCRIPT = {
  gdb: `source ${join(root, 'debugger/redwarf_gdb.py')}`,
  lldb: `command script import ${join(root, 'debugger/redwarf_lldb.py')}`,
};
/** The table's columns. */
const SETUPS = ['gdb', 'lldb'].flatMap((binary) => ['plain', 'script', 'debug'].map((way) => ({ binary, way })));

const rows = page('docs/features.md')
  .split('## Features')[1]
  .split('\n## ')[0]
  .split('\n')
  .filter((line) => line.startsWith('|'))
  .slice(2)
  .map((line) =>
    line
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.trim()),
  );

const commandsOf = (check: Check, binary: string): string[] => [check[binary] ?? check.gdb].flat();

function verdict({ right, raw }: Check, answer: string): string {
  if (right?.test(answer)) return 'yes';
  return ERROR.test(answer) || raw?.test(answer) ? 'no' : '**wrong**';
}

/** Runs the checks after the `setup` commands, and compares their verdicts with a column. */
function expectColumn(column: number, checks: Check[], setup: string[], debug: (commands) => Session): void {
  const steps = checks.map((check) => commandsOf(check, SETUPS[column].binary));
  const session = debug([...setup, ...steps]);
  for (const [index, check] of checks.entries()) {
    if (!check.row) continue;
    const answer = session
      .said(steps[index])
      .replace(/^\(lldb\) .*\n?/gm, '')
      .trim();
    const cells = rows.find(([feature]) => feature.startsWith(check.row));
    expect.soft(verdict(check, answer), `${check.row}:\n${answer}\n`).toBe(cells?.[column + 1]);
  }
}

test('each row has one check', () => {
  const names = PROGRAMS.flatMap(({ checks }) => checks.flatMap(({ row }) => row ?? []));
  expect(rows.map(([feature]) => names.filter((name) => feature.startsWith(name)).length)).toEqual(names.map(() => 1));
});

describe.each(SETUPS.map((setup, column) => ({ ...setup, column })))('$binary, $way', ({ binary, way, column }) => {
  const script = way === 'script' ? [LOAD_SCRIPT[binary]] : [];

  test.each(PROGRAMS)('$source', async ({ source, stop, checks }) => {
    const host = way === 'debug' ? undefined : await launched('node', compileWasm(source));
    expectColumn(column, checks, [...script, `b ${stop}`, 'run'], (commands) =>
      host ? debugPlain(host, commands, { binary }) : debugWasm(source, commands, { binary }),
    );
  });

  if (way === 'debug') return;
  test("a core dump of wasm2c's program", async () => {
    const [{ checks }] = PROGRAMS;
    const { program, core } = await dumped();
    const open = binary === 'gdb' ? `core-file ${core}` : `target create ${program} --core ${core}`;
    const reads = checks.filter(({ runs }) => !runs);
    expectColumn(column, reads, [open, ...script], (commands) => debugPlain([program], commands, { binary }));
  });
});

describe.each(['gdb', 'gdb18'])('%s, in the console of a front end', (binary) => {
  const column = SETUPS.findIndex((setup) => setup.binary === 'gdb' && setup.way === 'debug');

  test.each(PROGRAMS)('$source', ({ source, stop, checks }) => {
    expectColumn(column, checks, [`b ${stop}`, 'run'], (commands) => debugOverMi(source, commands, { binary }));
  });
});

let dump: Promise<{ program: string; core: string }>;

function dumped() {
  const [{ source, stop }] = PROGRAMS;
  dump ??= launched('wasm2c', compileWasm(source)).then(([program]) => {
    const core = join(tempFolder(), 'core');
    gdb([`break ${stop}`, 'run', `generate-core-file ${core}`], [program]);
    return { program, core };
  });
  return dump;
}
