// Real npm packages under redwarf/register. They come with `npm run setup -- --all`.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { printed, REGISTER } from '../engines/node/support.js';
import { gdb, output, toolsFolder } from '../support/index.js';

const application = (script, ...packages) => [
  join(import.meta.dirname, script),
  ...packages.map((name) => join(toolsFolder, name, 'package')),
];

function debug(args, commands) {
  const { stdout } = gdb([...commands, 'delete', 'continue'], [process.execPath, ...REGISTER, ...args], {
    timeout: 500_000,
  });
  expect(stdout).toContain(output(process.execPath, args));
  expect(stdout).toContain('exited normally');
  return stdout;
}

test("web-tree-sitter's parser stops on its first token", () => {
  const args = application('parse-json.js', 'web-tree-sitter', 'tree-sitter-json');
  const text = debug(args, ['break ts_parser__shift', 'run', 'backtrace 3', 'print self->language->symbol_count']);
  expect(text).toMatch(/#0 .*ts_parser__shift .*parser.c:\d+\n#1 .* ts_parser__advance .*\n#2 .* ts_parser_parse /);
  expect(printed(text)).toEqual(['25']);
});

test('Ruby stops in the C source of String#center', () => {
  const text = debug(application('run-ruby.js', 'ruby'), [
    'break rb_str_justify',
    'run',
    'backtrace',
    // Asyncify's code for resuming writes this local before the first line, so it is not known to be the argument.
    'print argc',
    'print ruby_version',
  ]);
  expect(printed(text)).toEqual(['<optimized out>', '"4.0.0"']);
  expect(text).toMatch(/#0 .*rb_str_justify .*string.c:\d+\n#1 .* rb_str_center /);
  expect(text).toMatch(/#\d+ .*vm_exec_core /);
});
