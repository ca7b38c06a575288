// What the module's own DWARF says at each stop. No code of the product takes part: llvm-dwarfdump reads the DWARF,
// V8's inspector gives the Wasm machine's state, and `probe/module_probe.py` puts the two together.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, parse } from 'node:path';
import leb from 'leb128';
import { cached, output, tempFolder } from '../support/index.js';
import { answersTo, probeFolder, probeSources } from './ask.js';

const snapshotScript = join(import.meta.dirname, 'snapshots.js');

/** The text of the unit whose name has `stem` as a word. */
function unitText(modulePath, stem) {
  const units = output('llvm-dwarfdump', ['--debug-info', '--recurse-depth=0', modulePath]).split(/Compile Unit:/);
  const named = new RegExp(`DW_AT_name.*["/]${stem}[."]`);
  const offset = /^(0x\w+): DW_TAG_compile_unit/m.exec(units.find((unit) => named.test(unit)))[1];
  return output('llvm-dwarfdump', [`--debug-info=${offset}`, '--show-children', modulePath]);
}

function lineRows(modulePath, unit, source) {
  const table = output('llvm-dwarfdump', [`--debug-line=${/DW_AT_stmt_list\s+\((\w+)/.exec(unit)[1]}`, modulePath]);
  const files = [...table.matchAll(/file_names\[ *(\d+)\]:\s+name: "(.*)"/g)];
  const ours = files.filter(([, , name]) => name.endsWith(source)).map(([, index]) => index);
  return [...table.matchAll(/^(0x\w+) +(\d+) +(\d+) +(\d+) (.*)/gm)].map(([, address, line, column, file, flags]) => ({
    address: Number(address),
    line: ours.includes(file) ? Number(line) : null,
    isEnd: flags.includes('end_sequence'),
    column: Number(column),
    isStatement: flags.includes('is_stmt'),
  }));
}

/** GDB was made to stop at the first statement of the line that runs. LLDB tells the column where it stopped. */
function placesOf(wanted, column, rows) {
  const onLine = rows.filter(({ line, isEnd }) => line === wanted && !isEnd);
  return onLine.filter((row) => (column ? row.column === column : row.isStatement)).map(({ address }) => address);
}

function tableNames(modulePath) {
  const input = output('wabt/wasm-objdump', ['-x', modulePath]);
  const listed = output('llvm-cxxfilt', [], { input }).matchAll(/elem\[(\d+)\] = .*?func\S+ <(.*)>/g);
  return Object.fromEntries([...listed].map(([, index, name]) => [index, name]));
}

/** Where the bodies start whose Wasm type has a result. */
function bodiesWithResults(modulePath) {
  const listed = output('wabt/wasm-objdump', ['-x', modulePath]);
  const table = (pattern) => new Map([...listed.matchAll(pattern)].map(([, key, value]) => [key, value]));
  const [results, types] = [table(/- type\[(\d+)\] .* -> (.*)/g), table(/- func\[(\d+)\] sig=(\d+)/g)];
  const sizes = table(/- func\[(\d+)\] size=(\d+)/g);
  let end = leb.unsigned.encode(sizes.size).length;
  return [...sizes].flatMap(([index, size]) => {
    const start = end + leb.unsigned.encode(size).length;
    end = start + Number(size);
    return results.get(types.get(index)) === 'nil' ? [] : [start];
  });
}

function evaluate(modulePath, job, unit, rows) {
  const folder = tempFolder();
  const codeStart = Number(/Code start=(\w+)/.exec(output('wabt/wasm-objdump', ['-h', modulePath]))[1]);
  writeFileSync(join(folder, 'unit'), unit);
  const withResults = job.onlyResults && bodiesWithResults(modulePath);
  const plan = { codeStart, stops: job.places, mostFrames: job.mostFrames, withResults };
  output(process.execPath, [snapshotScript, modulePath, folder, JSON.stringify(plan)]);
  const { answers, log } = answersTo({ ...job, folder, rows, table: tableNames(modulePath) }, (env) => ({
    stdout: output('python3', ['-B', join(probeFolder, 'module_probe.py')], { env }),
    stderr: '',
  }));
  if (log) throw new Error(log);
  return answers;
}

export function moduleAnswers(modulePath, job, subjectAnswers = []) {
  const columns = job.stops.map(({ line }) => subjectAnswers.find(({ stop }) => stop === line)?.column);
  const key = [modulePath, job, columns, readFileSync(snapshotScript), ...probeSources()];
  const file = cached('module.answers', key, (target) => {
    const unit = unitText(modulePath, job.unit ?? parse(job.source).name);
    const rows = lineRows(modulePath, unit, job.source);
    const places = job.stops.map(({ line }, at) => ({ line, addresses: placesOf(line, columns[at], rows) }));
    writeFileSync(target, JSON.stringify(evaluate(modulePath, { ...job, places }, unit, rows)));
  });
  return JSON.parse(readFileSync(file, 'utf8'));
}
