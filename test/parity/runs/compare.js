// Takes a program through whole runs: as the subject, as its native build, and as a replay of the module's own rows.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached, seededRandom } from '../../support/index.js';
import { answersTo, probeFolder, stockDebugger } from '../ask.js';
import { DEFAULTS, debuggerNamed } from '../compare.js';
import { subjectFor } from '../subjects.js';
import { toolchainBuild } from '../toolchains.js';
import { judgeHits, judgeSteps, judgeWatches } from './judge.js';
import { referenceFor } from './reference.js';

export const RUN_DEFAULTS = { lines: 400, mostHits: 25, steps: 1000, mostVisits: 6, changes: 40, stops: 60, seed: 1 };
/** A debugger takes longer over each hit, the more breakpoints it has. */
const LINES_IN_ONE_RUN = 1500;

const COMMANDS = {
  gdb: [
    'python import os, sys; sys.dont_write_bytecode = True; sys.path.insert(0, os.environ["PARITY_PROBE"])',
    'python from gdb_runs import run',
    'run',
    'python run.drive()',
    'kill',
  ],
  lldb: [
    'script import sys; sys.dont_write_bytecode = True',
    `command script import "${join(probeFolder, 'lldb_runs.py')}"`,
    'run',
    'script lldb_runs.run.drive()',
    'process kill',
  ],
};

/** Steps through the host's C library, where its debug information is installed, would use up the sequence. */
const WITHOUT_LIBC = { gdb: ['set debug-file-directory'], lldb: ['settings set symbols.enable-external-lookup false'] };

/** A seeded choice: nine in ten among the lines that run, and the rest among those that must never stop. */
export function sampleLines(lines, count, seed) {
  const random = seededRandom(seed);
  const lots = lines.map((line) => ({ ...line, lot: random.u32() })).sort((a, b) => a.lot - b.lot);
  const running = lots.filter(({ runs }) => runs).slice(0, Math.ceil(0.9 * count));
  const idle = lots.filter(({ runs }) => !runs).slice(0, count - running.length);
  return [...running, ...idle].sort((a, b) => a.lot - b.lot);
}

function stockAnswers(job, program, choice) {
  const probes = ['runs', `${choice.kind}_runs`].map((name) => readFileSync(join(probeFolder, `${name}.py`)));
  const file = cached('stops', [program, job, choice, ...probes], (target) => {
    const { answers, log } = answersTo(job, (env) =>
      stockDebugger(choice, [program], WITHOUT_LIBC[choice.kind])(COMMANDS[choice.kind], env),
    );
    if (answers.length === 0 || log.includes('Traceback')) throw new Error(`${program} has no ${job.task}:\n${log}`);
    writeFileSync(target, JSON.stringify(answers));
  });
  return JSON.parse(readFileSync(file, 'utf8'));
}

const TASKS = {
  hits({ ask, reference }, { lines, mostHits, seed }) {
    const chosen = sampleLines(reference.lines, lines, seed).map(({ file, line }) => [file, line]);
    const runs = Array.from({ length: Math.ceil(chosen.length / LINES_IN_ONE_RUN) }, (_, run) =>
      chosen.slice(run * LINES_IN_ONE_RUN, (run + 1) * LINES_IN_ONE_RUN),
    );
    return runs.flatMap((some) => judgeHits(ask({ lines: some, mostHits })));
  },
  steps: ({ ask }, { steps, mostVisits, seed }) => judgeSteps(ask({ steps, mostVisits, seed }), steps),
  watches({ ask, reference, program }, { changes }) {
    if (!program.watched) return [];
    const { symbol, expression = symbol } = program.watched;
    return judgeWatches(ask({ watched: expression, changes }, reference.watches.slice(0, changes)));
  },
};

export const RUN_TASKS = Object.keys(TASKS);

/** The verdicts of one of `RUN_TASKS` on one program, and what the subject's debugger printed. */
export async function compareRuns(program, task, settings = {}) {
  const options = { ...DEFAULTS, ...RUN_DEFAULTS, ...settings };
  const choice = debuggerNamed(options.debugger);
  // Another toolchain's build is held to the rows of the lone program.
  const reference = referenceFor(program.wasm(options.opt), program);
  const modulePath = toolchainBuild(program, options) ?? program.wasm(options.opt);
  const start = await subjectFor(modulePath, { ...options, debugger: choice });
  let log = '';
  const ask = (details, rows) => {
    const job = {
      task,
      sources: program.sources,
      mains: ['main', `${program.crate ?? program.name}::main`],
      ...details,
    };
    const subject = answersTo(job, (env) => start(COMMANDS[choice.kind], env));
    if (subject.answers.length === 0) throw new Error(`${modulePath} has no ${task}:\n${subject.log}`);
    log += subject.log;
    const native = stockAnswers(job, program.native(), choice);
    return { subject: subject.answers, native, rows: rows ?? stockAnswers(job, reference.replay, choice) };
  };
  return { results: TASKS[task]({ ask, reference, program }, options), log, modulePath };
}
