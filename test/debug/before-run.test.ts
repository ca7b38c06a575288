import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { cliPath, compileWasm, pathWithEngine, tool } from '../support/index.js';
import { sqliteWasm } from '../support/sqlite.js';
import { lineOf, rustCommand } from './programs.js';
import { debugWasm, onTerminal, type Session } from './support.js';

const ORCHARD = 'editors/orchard.c';
const crop = lineOf(ORCHARD, 'crop');

const onWasmtime = () => ({ flags: ['--engine', 'wasmtime'], env: { PATH: pathWithEngine('wasmtime') } });

describe.each(['gdb', 'gdb18'])('before run in %s', (binary) => {
  let said: Session['said'];
  const conditional = `break orchard.c:${crop} if at->score == 5`;
  beforeAll(() => {
    const commands = [
      ...['break plnt', 'break main', 'delete', 'list doubled', 'ptype struct tree', 'info functions ^harv'],
      ...['complete break doub', 'print waiting', 'break harvst', 'delete', 'rbreak ^harv', conditional],
      ...['run', 'continue', 'print sum', 'info breakpoints', 'continue', 'run', 'continue'],
    ];
    ({ said } = debugWasm(ORCHARD, commands, { binary }));
  });

  test('the source, types and functions are there', () => {
    expect(said('list doubled')).toContain('return 2 * score;');
    expect(said('ptype struct tree')).toMatch(/const char \*name;\s+int score;\s+struct tree \*next;/);
    expect(said('info functions ^harv')).toContain('static int harvest(struct tree *);');
    expect(said('complete break doub')).toBe('break doubled');
  });

  test('breakpoints that are always inserted wait until a position-independent engine has its addresses', () => {
    const commands = ['set breakpoint always-inserted on', 'break harvest', 'run'];
    const session = debugWasm(ORCHARD, commands, { binary, ...onWasmtime() });
    expect(session.said('run')).toMatch(/^Breakpoint 1[.\d]*, harvest /m);
    expect(session.stdout).not.toContain('Cannot insert');
  });

  test('a variable has no value yet', () => {
    expect(said('print waiting')).toMatch(/^No frame selected|optimized out/);
  });

  test('a misspelling is reported', () => {
    expect(said('break plnt')).toContain('Function "plnt" not defined');
    expect(said('break main')).toMatch(/^Breakpoint \d+ at .*orchard.c/);
    expect(said('break harvst')).toContain('Function "harvst" not defined');
    expect(said(conditional)).toMatch(new RegExp(`^Breakpoint \\d+ at .*orchard.c, line ${crop}\\.$`));
  });

  test('breakpoints then hit, each at its one place, in every run', () => {
    for (const run of [0, 1]) {
      expect(said('run', run)).toMatch(/Breakpoint \d+, harvest \(row=/);
      expect(said('continue', 2 * run)).toMatch(new RegExp(`Breakpoint \\d+, harvest .*:${crop}\\n`));
    }
    expect(said('print sum')).toMatch(/= 16$/);
    expect(said('info breakpoints')).not.toMatch(/MULTIPLE|PENDING|0x0001/);
  });

  test("Rust's types and conditions work, and start stops in its main", () => {
    const condition = `break ledger.rs:${lineOf('relay/ledger.rs', 'settle')} if account.0 == 2`;
    const commands = ['list', 'ptype ledger::main', condition, 'start', 'continue', 'print account'];
    const rust = debugWasm(rustCommand('relay/ledger.rs'), commands, { binary });
    expect(rust.said('list')).toContain('descend(depth + 1)');
    expect(rust.said('ptype ledger::main')).toBe('type = fn ()');
    expect(rust.said('start')).toMatch(/, ledger::main \(\) at /);
    expect(rust.said('print account')).toBe('$1 = (2, false)');
  });
});

test.each([
  ['gdb', 'break harv\t', /\(gdb\) /],
  // LLDB edits no lines on this terminal.
  ['lldb', 'b harvest', /\(lldb\) /],
])('a function is known at the first prompt of %s', async (binary, command, prompt) => {
  const terminal = onTerminal([cliPath, 'debug', compileWasm(ORCHARD), '--debugger', tool(binary)], 120_000);
  onTestFinished(terminal.close);
  await terminal.until(prompt);
  terminal.type(`${command}\n`);
  await terminal.until(/Breakpoint 1\b.*orchard\.c/);
  terminal.type('run\n');
  await terminal.until(/row\S*=/);
  // Before the prompt is back, LLDB gives what is typed to the program.
  await terminal.until(prompt);
  terminal.type('bt\n');
  await terminal.until(/\d+ frames of the engine/);
});

test.each(['gdb', 'gdb18'])('in %s the symbols are back between runs, and old and new breakpoints stop', (binary) => {
  const old = `break orchard.c:${crop} if at->score == 5`;
  const commands = [
    old,
    'run',
    'kill',
    'list doubled',
    'tbreak harvest',
    'run',
    'continue',
    'continue',
    'ptype struct tree',
  ];
  const { said } = debugWasm(ORCHARD, commands, { binary });
  expect(said('list doubled')).toContain('return 2 * score;');
  expect(said('tbreak harvest')).toMatch(/^Temporary breakpoint 2 at .*orchard.c/);
  expect(said('run', 1)).toMatch(/breakpoint 2, harvest/);
  expect(said('continue')).toMatch(/Breakpoint 1, harvest/);
  expect(said('ptype struct tree')).toContain('int score;');
});

test('a misspelling in a large program is reported without its symbols', () => {
  const { said } = debugWasm(sqliteWasm('O0'), ['break sqlite3VdbeExce', 'break sqlite3VdbeExec']);
  expect(said('break sqlite3VdbeExce')).toContain('the program has no function or file "sqlite3VdbeExce"');
  expect(said('break sqlite3VdbeExec')).not.toContain('has no function');
});

test("a large program's functions come to LLDB's prompt", async () => {
  const terminal = onTerminal([cliPath, 'debug', sqliteWasm('O0'), '--debugger', tool('lldb')], 170_000);
  onTestFinished(terminal.close);
  await terminal.until(/\(lldb\) /);
  terminal.type('b sqlite3VdbeExec\n');
  await terminal.until(/1 location added to breakpoint 1|Breakpoint 1: where/);
  terminal.type('type lookup sqlite3_vfs\n');
  await terminal.until(/szOsFile/);
});

test('before run in LLDB', () => {
  const commands = ['list doubled', 'type lookup tree', 'b harvst', 'rbreak ^harv', 'run one two', 'breakpoint list 2'];
  const { said } = debugWasm(ORCHARD, commands, { binary: 'lldb' });
  expect(said('list doubled')).toContain('return 2 * score;');
  expect(said('type lookup tree')).toContain('int score;');
  expect(said('b harvst')).toContain('no locations');
  expect(said('run one two')).toMatch(/2 arguments.*stop reason = breakpoint 2\.\d/s);
  expect(said('breakpoint list 2')).toContain('locations = 1, resolved = 1, hit count = 1');
});
