import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { lineOf } from '../debug/programs.js';
import { cliPath, compileWasm, output, redwarf, root, tool } from '../support/index.js';

const FIXTURE = 'editors/orchard.c';
const line = (mark) => String(lineOf(FIXTURE, mark));

describe.each([
  ['gdb', 'node'],
  ['gdb18', 'node'],
  ['gdb', 'portable'],
])('a front end that speaks MI to %s, on %s', (binary, engine) => {
  const stops = [];
  const said = {};
  let status: number;
  beforeAll(() => {
    const module = compileWasm(FIXTURE);
    const commands = [
      ...['-gdb-set mi-async on', '-gdb-set non-stop on', '-enable-pretty-printing', '-inferior-tty-set TTY'],
      ...[`-file-exec-and-symbols ${module}`, `-break-insert -f orchard.c:${line('crop')}`],
      ...['-break-condition 1 at->next && at->next->score == 3', '-exec-run', 'WAIT', 'READ arguments'],
      ...['-stack-list-locals 1', '-var-create watch * "at->next->score + 1"', '-var-create next * at->next'],
      ...['-var-list-children 1 next', '-exec-step', 'WAIT', '-exec-finish', 'WAIT', '-exec-next', 'WAIT'],
      ...['-exec-arguments wait', '-exec-run', 'WAIT', '-var-create sum * sum', '-var-assign sum 100'],
      ...['-exec-continue', 'READ sum 116', '-exec-interrupt', 'WAIT'],
      ...['-data-evaluate-expression waiting=0', '-exec-continue', 'WAIT', '-gdb-set mi-async off'],
      ...['-exec-arguments wait', '-break-delete', '-exec-run', 'READ sum 32', 'SIGINT', 'WAIT', '-gdb-exit'],
    ];
    const debug = [
      process.execPath,
      cliPath,
      'debug',
      module,
      '--interpreter=mi',
      '--engine',
      engine,
      '--debugger',
      tool(binary),
    ];
    const script = join(root, 'fixtures/editors/front_end.py');
    const result = JSON.parse(output('mi-client/python', [script, JSON.stringify(commands), ...debug]));
    status = result.status;
    result.answers.forEach((answer, i) => {
      if (commands[i] === 'WAIT') stops.push(answer.payload);
      else said[commands[i]] = answer?.payload ?? answer;
    });
  });

  test('stops at a breakpoint that got its condition before the run, and again after a restart', () => {
    const stop = { reason: 'breakpoint-hit', frame: { func: 'harvest', line: line('crop') } };
    expect([stops[0], stops[4]]).toMatchObject([stop, stop]);
    expect(said['-stack-list-locals 1'].locals).toContainEqual({ name: 'sum', value: '16' });
  });

  test('watches an expression, and opens a pointer', () => {
    expect(said['-var-create watch * "at->next->score + 1"'].value).toBe('4');
    const values = said['-var-list-children 1 next'].children.map(({ value }) => value);
    expect(values).toEqual([expect.stringContaining('"ash"'), '3', '0x0']);
  });

  test('steps in, out and over', () => {
    expect(stops.slice(1, 4).map(({ frame }) => frame.line)).toEqual(['doubled', 'crop', 'add'].map(line));
  });

  test("sets a value, and has the program's output on its terminal", () => {
    expect(said['READ sum 116']).toMatch(/^0 arguments\r\n.*1 arguments\r\nwait, .*sum 116/s);
  });

  test('pauses by command and by signal, and runs to the end', () => {
    expect(stops.slice(5)).toMatchObject([
      { 'signal-name': 'SIGINT' },
      { 'exit-code': '07' },
      { 'signal-name': 'SIGINT' },
    ]);
    expect(status).toBe(0);
  });
});

test('an interpreter that cannot be served says what to do', () => {
  const refusal = (...flags) => redwarf(['debug', compileWasm(FIXTURE), ...flags]);
  expect(refusal('-i=mi', '--debugger', 'lldb')).toMatchObject({ status: 3, stderr: expect.stringMatching(/use GDB/) });
  expect(refusal('-i=dap')).toMatchObject({ status: 3, stderr: expect.stringMatching(/"redwarf dap"/) });
});
