// `npm run parity`: see docs/parity.md.
import { writeFileSync } from 'node:fs';
import yargs from 'yargs';
import { compare, DEFAULTS } from './compare.js';
import { UNREACHED } from './judge.js';
import { programName, programPaths, QUICK_PROGRAMS } from './programs.js';
import { describe, heading, row, summary, tally } from './report.js';
import { SUBJECT_NAMES } from './subjects.js';

const argv = yargs(process.argv.slice(2))
  .command('$0 [programs..]', 'Compares what a debugger shows of Wasm with what it shows of the native build')
  .positional('programs', { choices: programPaths().map(programName), describe: 'All, unless named' })
  .options({
    engine: { default: DEFAULTS.engine, describe: 'node, wasmtime, wasm2c or wavm' },
    debugger: { default: DEFAULTS.debugger, describe: 'gdb, gdb18, gdb-multiarch, lldb, lldb21 or a path' },
    opt: { default: DEFAULTS.opt, choices: ['O0', 'O1', 'O2', 'Os'], describe: 'Of the Wasm build' },
    arch: { type: 'string', describe: 'Passed to redwarf debug' },
    'debug-args': { type: 'string', array: true, nargs: 1, default: [], describe: 'One more argument for it' },
    subject: {
      default: DEFAULTS.subject,
      choices: SUBJECT_NAMES,
      describe: "redwarf debug, our DWARF in a stock debugger, or Wasmtime's own transform",
    },
    'every-line': { type: 'boolean', describe: 'Also stop once on each statement that has no comment' },
    quick: { type: 'boolean', describe: 'Only the programs of the default tests' },
    show: { default: 'faults', choices: ['counts', 'faults', 'module', 'log'], describe: 'Each includes the former' },
    json: { type: 'string', describe: 'Write every result to this file' },
  })
  .example('npm run parity -- --debugger lldb --opt O2 lru_cache shapes', '')
  .strict()
  .parseSync();

const LISTED = { counts: [], faults: ['missing', 'wrong'] }[argv.show] ?? ['missing', 'wrong', 'module wrong'];
const names = argv.quick ? QUICK_PROGRAMS : argv.programs;
const all = [];
console.log(heading('program'));
for (const path of programPaths().filter((path) => !names?.length || names.includes(programName(path)))) {
  const { results, log, modulePath } = await compare(path, argv);
  console.log(row(programName(path), results));
  const listed = results.filter(({ verdict }) => LISTED.includes(verdict));
  for (const result of listed) console.log(describe(result));
  if (argv.show === 'log' || listed.some(({ faults }) => faults[0].shown === UNREACHED))
    console.log(`${modulePath}\n${log}`);
  all.push(...results.map((result) => ({ program: programName(path), ...result })));
}
console.log(`\n${summary(all)}`);
if (argv.json) writeFileSync(argv.json, JSON.stringify(all, null, 1));
const { right, wrong } = tally(all);
process.exitCode = wrong > 0 || right === 0 ? 1 : 0;
