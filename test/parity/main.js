// `npm run parity`: see docs/parity.md.
import { existsSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import yargs from 'yargs';
import { DEFAULTS } from './compare.js';
import { JUDGES } from './judges.js';
import { ownProgram, programName, programPaths, QUICK_PROGRAMS } from './programs.js';
import { columns } from './report.js';
import { RUN_DEFAULTS } from './runs/compare.js';
import { SAMPLES } from './sampled-values.js';
import { SUBJECT_NAMES } from './subjects.js';
import { THIRD_PARTY_NAMES, thirdParty } from './third-party.js';
import { canBuild, TOOLCHAINS } from './toolchains.js';

const own = new Map(programPaths().map((path) => [programName(path), ownProgram(path)]));
const GROUPS = { own: [...own.keys()], others: THIRD_PARTY_NAMES, quick: QUICK_PROGRAMS };
const size = (name, describe) => ({ [name]: { default: RUN_DEFAULTS[name], describe } });

const argv = yargs(process.argv.slice(2))
  .command('$0 [programs..]', 'Compares what a debugger shows of Wasm with what it shows of the native build')
  .positional('programs', {
    default: ['own', 'others'],
    describe: `own, others, quick, csmith-SEED, a source file, or one of: ${[...GROUPS.others, ...GROUPS.own].join(', ')}`,
  })
  .options({
    judge: { array: true, nargs: 1, default: Object.keys(JUDGES), choices: Object.keys(JUDGES) },
    engine: { default: DEFAULTS.engine, describe: 'node, wasmtime, wasm2c or wavm' },
    toolchain: { choices: Object.keys(TOOLCHAINS), describe: 'Builds those of the programs that it can, at -O0' },
    debugger: { default: DEFAULTS.debugger, describe: 'gdb, gdb18, gdb-multiarch, lldb, lldb21 or a path' },
    opt: { default: DEFAULTS.opt, choices: ['O0', 'O1', 'O2', 'Os'], describe: 'Of the Wasm build' },
    arch: { type: 'string', describe: 'Passed to redwarf debug' },
    'debug-args': { type: 'string', array: true, nargs: 1, default: [], describe: 'One more argument for it' },
    subject: {
      default: DEFAULTS.subject,
      choices: SUBJECT_NAMES,
      describe: "redwarf debug, our DWARF in a stock debugger, or Wasmtime's own transform",
    },
    'every-line': { type: 'boolean', describe: 'In our own programs, also ask for values on every other statement' },
    sample: { array: true, nargs: 1, choices: SAMPLES, describe: "Which values to ask for, in others' programs" },
    ...size('stops', "Lines at which to ask for values, in others' programs"),
    ...size('lines', 'Lines whose hits are counted'),
    ...size('mostHits', "A line's hits are counted up to this"),
    ...size('steps', 'Length of the sequence of step, next and finish'),
    ...size('changes', 'Stops of the watchpoint'),
    ...size('seed', 'Of the choice of lines and commands'),
    show: { default: 'faults', choices: ['counts', 'faults', 'module', 'log'], describe: 'Each includes the former' },
    json: { type: 'string', describe: 'Write every result to this file' },
  })
  .example('npm run parity -- --debugger lldb --opt O2 --judge hits sqlite', '')
  .check(({ toolchain, opt, everyLine }) => !toolchain || (opt === 'O0' && !everyLine) || '--toolchain needs plain -O0')
  .strict()
  .parseSync();

const FAULTS = ['missing', 'wrong'];
const LISTED = { counts: [], faults: FAULTS }[argv.show] ?? [...FAULTS, 'module wrong', 'withheld'];
const programNamed = (name) => own.get(name) ?? (existsSync(name) ? ownProgram(resolve(name)) : thirdParty(name));
const programs = argv.programs
  .flatMap((name) => GROUPS[name] ?? name)
  .map(programNamed)
  .filter((program) => !argv.toolchain || canBuild(argv.toolchain, program));
const everything = [];
for (const name of argv.judge) {
  const judge = JUDGES[name];
  const row = (label, results) => columns(label, Object.values(judge.tally(results)));
  const all = [];
  console.log(columns(name.toUpperCase(), Object.keys(judge.tally([]))));
  for (const program of (argv.toolchain && judge.rows ? [] : judge.rows?.(argv)) ?? programs) {
    const { results, log, modulePath } = await judge.ask(program, argv);
    if (results.length > 0) console.log(row(program.name, results));
    const listed = results.filter(({ verdict }) => LISTED.includes(verdict));
    for (const text of listed.map(judge.describe).filter(Boolean)) console.log(text);
    if (argv.show === 'log' || listed.some((result) => judge.needsLog?.(result))) console.log(`${modulePath}\n${log}`);
    all.push(...results.map((result) => ({ judge: name, program: program.name, ...result })));
  }
  console.log(`${judge.summary ? `\n${judge.summary(all)}` : row('total', all)}\n`);
  everything.push(all);
}
const results = everything.flat();
if (argv.json) writeFileSync(argv.json, JSON.stringify(results, null, 1));
const isRight = ({ verdict }) => ['right', 'native', 'rows'].includes(verdict);
process.exitCode = results.some(({ verdict }) => verdict === 'wrong') || !results.some(isRight) ? 1 : 0;
