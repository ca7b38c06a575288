// Runs a probe inside a debugger and collects its answers.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached, gdb, lldb, output, tempFolder, tool } from '../support/index.js';
import { nativeBuild, programName } from './programs.js';

export const probeFolder = join(import.meta.dirname, 'probe');

/** For cache keys: answers depend on the code that asks. */
export const probeSources = () => readdirSync(probeFolder).map((name) => readFileSync(join(probeFolder, name)));

const COMMANDS = {
  gdb: [
    'python import os, sys; sys.dont_write_bytecode = True; sys.path.insert(0, os.environ["PARITY_PROBE"])',
    'python from gdb_probe import session',
    'run',
    'python session.drive()',
    'kill',
  ],
  lldb: [
    'script import sys; sys.dont_write_bytecode = True',
    `command script import "${join(probeFolder, 'lldb_probe.py')}"`,
    'run',
    'script lldb_probe.session.drive()',
    'process kill',
  ],
};

/** Calls `start(env)`, which runs a probe on the job, and returns the answers and what the run printed. */
export function answersTo(job, start) {
  const folder = tempFolder();
  const path = join(folder, 'answers');
  writeFileSync(path, '');
  writeFileSync(join(folder, 'job'), JSON.stringify({ ...job, output: path }));
  let log;
  try {
    const { stdout, stderr } = start({
      PARITY_JOB: join(folder, 'job'),
      PARITY_PROBE: probeFolder,
      PARITY_CXXFILT: tool('llvm-cxxfilt'),
      LC_ALL: 'C.UTF-8',
    });
    log = stdout + stderr;
  } catch (error) {
    log = error.message;
  }
  const lines = readFileSync(path, 'utf8').split('\n').slice(0, -1);
  return { answers: lines.map((line) => JSON.parse(line)), log };
}

/** `subject(commands, env)` runs the debugger. */
export const askDebugger = (job, kind, subject) => answersTo(job, (env) => subject(COMMANDS[kind], env));

/** A stock debugger on a native command line, with no script of ours. */
export const stockDebugger =
  ({ kind, binary }, commandLine, setup = []) =>
  (commands, env) =>
    ({ gdb, lldb })[kind]([...setup, ...commands], commandLine, { debugger: binary, env, timeout: 900_000 });

/** The stock debugger with the toolchain's printers: for Rust, GDB is `rust-gdb`. LLDB has libc++'s built in. */
export function withPrinters(choice, program, source) {
  if (choice.kind !== 'gdb' || !source.endsWith('.rs')) return stockDebugger(choice, [program]);
  const folder = join(output('rustc', ['--print', 'sysroot']).trim(), 'lib/rustlib/etc');
  return stockDebugger(choice, [program], [`source ${folder}/gdb_load_rust_pretty_printers.py`]);
}

const isWhole = ({ error, missing = {} }) => !error && Object.keys(missing).length === 0;

/** A question that the native build cannot answer would silently shrink the test. */
function checkComplete(plan, { answers, log }) {
  const marked = plan.stops.filter(({ extra }) => !extra);
  const unreached = marked.filter(({ line }) => !answers.some(({ stop }) => stop === line));
  const failed = answers.filter((answer) => !isWhole(answer) && marked.some(({ line }) => line === answer.stop));
  const faults = [
    ...unreached.map(({ line }) => `line ${line} was not reached:\n${log}`),
    ...failed.map(({ stop, subject, error, missing }) => `${stop}: ${subject}: ${error ?? JSON.stringify(missing)}`),
  ];
  if (faults.length > 0) throw new Error(`The native build of ${plan.source} has no answer:\n${faults.join('\n')}`);
}

/** The native build's answers, which are also the questions for the subject. */
export function nativeAnswers(path, plan, debuggerChoice) {
  const program = nativeBuild(path);
  const key = [program, plan, debuggerChoice, ...probeSources()];
  const file = cached(`${programName(path)}.answers`, key, (target) => {
    const result = askDebugger(plan, debuggerChoice.kind, withPrinters(debuggerChoice, program, plan.source));
    checkComplete(plan, result);
    writeFileSync(target, JSON.stringify(result.answers.filter((answer) => isWhole(answer) && !answer.nothingShown)));
  });
  return JSON.parse(readFileSync(file, 'utf8'));
}

/** The plan with the native build's questions, and without its answers. */
export function guidedJob(plan, native) {
  const questions = native.map(({ stop, frame, verb, subject, kinds }) => ({ stop, frame, verb, subject, kinds }));
  const stops = plan.stops.map((stop) => ({ ...stop, questions: questions.filter((q) => q.stop === stop.line) }));
  return { ...plan, stops: stops.filter((stop) => stop.questions.length > 0) };
}
