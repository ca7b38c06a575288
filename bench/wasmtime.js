// `attach` beside Wasmtime's own DWARF transform, and GDB on the output of each.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { cached, cliPath, fixture, output, tempFolder, tool } from '../test/support/index.js';
import { keptIn, MODULES, medians, ROUNDS, timed } from './measure.js';

const PYTHON = 'wasmtime-51/python';
/** Cranelift on one thread, at the level that Wasmtime's manual gives for debugging. */
const HOST = [fixture('wasmtime/host.py'), '--unoptimized'];
/** Each round on Ruby compiles it twice. */
const RUBY_ROUNDS = 3;
const RUBY_STOP = { entry: 'ruby-show-version: func() -> ()', line: 'version.c:298' };
const ADDED = "what Wasmtime's `debug-info` adds";

/** An artifact with variables: Wasmtime records where the Wasm locals are only in a module that has no DWARF. */
function withLocals(path) {
  return cached(`${basename(path)}.cwasm`, [tool(PYTHON), HOST.slice(1), readFileSync(path)], (artifact, folder) => {
    const stripped = join(folder, 'stripped.wasm');
    output('llvm-objcopy', ['--strip-debug', path, stripped]);
    output(PYTHON, [...HOST, '--debug-info', stripped, '--output', artifact], { timeout: 0 });
  });
}

function untilStop(artifact) {
  const commands = ['set breakpoint pending on', `break ${RUBY_STOP.line}`, 'run', 'kill'].flatMap((c) => ['-ex', c]);
  const host = [tool(PYTHON), ...HOST, '--debug-info', '--trap-imports', artifact, '--invoke', RUBY_STOP.entry];
  const result = timed('gdb', ['-nx', '-batch', '-iex', 'set debuginfod enabled off', ...commands, '--args', ...host]);
  if (!/Breakpoint 1, ruby_show_version /.test(result.stdout))
    throw new Error(`no stop in ${artifact}:\n${result.stdout}`);
  return result;
}

function measureModule(module, path) {
  const folder = tempFolder();
  const [ours, theirs, plain, report] = ['ours', 'theirs', 'plain', 'report'].map((name) => join(folder, name));
  const compiled = withLocals(path);
  const rounds = module === 'Ruby' ? RUBY_ROUNDS : ROUNDS;
  const { attach, without, withDwarf } = medians(
    {
      attach: () => timed(process.execPath, [cliPath, 'attach', path, compiled, '-o', ours, '--report', report]),
      without: () => timed(tool(PYTHON), [...HOST, path, '--output', plain]),
      withDwarf: () => timed(tool(PYTHON), [...HOST, '--debug-info', path, '--output', theirs]),
    },
    rounds,
  );
  const kept = keptIn(JSON.parse(readFileSync(report, 'utf8')));
  const row = (work, ours, beside, peer, unit, target) => ({ work, module, beside, ours, peer, unit, target, kept });
  const rows = [
    row('`attach`, time', attach.seconds, ADDED, withDwarf.seconds - without.seconds, 's', 0.33),
    row('`attach`, peak memory', attach.megabytes, ADDED, withDwarf.megabytes - without.megabytes, 'MB', 1),
  ];
  if (module !== 'Ruby') return rows;
  const gdb = medians({ ours: () => untilStop(ours), theirs: () => untilStop(theirs) }, rounds);
  return [
    ...rows,
    row('GDB, load and stop at a line', gdb.ours.seconds, "Wasmtime's output", gdb.theirs.seconds, 's', 1),
  ];
}

export async function measure() {
  return Object.entries(MODULES).flatMap(([module, path]) => measureModule(module, path));
}
