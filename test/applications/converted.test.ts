// The output of `attach`, with no module at hand, gives the answers of a lone program: see docs/features.md.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROGRAMS } from '../debug/features.js';
import { launched } from '../debug/support.js';
import { compileWasm, root, tempFolder } from '../support/index.js';
import { cli } from '../wasm2c/build.js';
import { python } from '../wasmtime/hosts.js';
import { debug } from './project.js';

/** Those that a plain GDB gets wrong or refuses, and those that lead to them. */
const ROWS = [
  ...['Globals', 'A pointer', 'Arithmetic', 'A slice', 'Null', 'A variable against', 'Their difference', 'Bytes at'],
  ...['`char *`', 'A guest address', 'A member cast', 'The size of', 'Conditions', 'Watchpoints', 'Scalars'],
  ...['Assigning', 'Static members', 'Virtual bases', 'Dynamic types', '`std::string`', 'Methods', 'A method'],
  ...['`this`', 'Lambdas', 'Rust: `Box`', 'Rust: enums', 'Rust: `&str`', 'Rust: `Option'],
];
const MARK = 'echo \\n@@\\n';

function embedded(module, route) {
  const [host, artifact] = [python('51', route), join(tempFolder(), 'app.cwasm')];
  cli(['attach', module, host.compile(module), '-o', artifact]);
  return host.commandLine(artifact);
}

const [c, cpp, rust] = PROGRAMS;
test.each([
  ['wasm2c', 'gdb', c],
  ['winch', 'gdb18', c],
  ['winch', 'gdb', cpp],
  ['winch', 'gdb', rust],
])('%s under %s, program %#', async (engine, binary, { source, stop, checks }) => {
  const commands = checks.flatMap((check) => [MARK, check.gdb].flat());
  const module = compileWasm(source);
  const command = engine === 'wasm2c' ? await launched(engine, module) : embedded(module, engine);
  const text = debug(root, ['--', ...command], [`break ${stop}`, 'run', ...commands, MARK], binary);
  const answers = text.split('@@\n').slice(1);
  expect(answers, text).toHaveLength(checks.length + 1);
  for (const [index, { row, right }] of checks.entries())
    if (ROWS.some((start) => row?.startsWith(start))) expect.soft(answers[index].trim(), row).toMatch(right);
});
