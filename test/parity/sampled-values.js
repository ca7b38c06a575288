// Values in a program that we did not write: every variable of two frames, at the first hit of a sample of its lines.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { cached } from '../support/index.js';
import { askDebugger, guidedJob, probeSources, withPrinters } from './ask.js';
import { DEFAULTS, debuggerNamed } from './compare.js';
import { judge } from './judge.js';
import { moduleAnswers } from './module-answers.js';
import { RUN_DEFAULTS, sampleLines } from './runs/compare.js';
import { referenceFor } from './runs/reference.js';
import { subjectFor } from './subjects.js';
import { toolchainBuild } from './toolchains.js';

/** V8's inspector pauses at every run of a line, not only at the first. */
const MOST_RUNS = 100;

function planFor(program, valuesIn, { stops, seed, opt }) {
  const { source } = valuesIn;
  const [unoptimized, own] = ['O0', opt].map((level) =>
    referenceFor(program.wasm(level), program).lines.filter(
      ({ file, runs }) => basename(file) === source && runs > 0 && runs <= MOST_RUNS,
    ),
  );
  const running = new Set(own.map(({ line }) => line));
  const candidates = unoptimized.filter(({ line }) => running.has(line));
  const chosen = sampleLines(candidates, stops, seed);
  return {
    ...valuesIn,
    stops: chosen.map(({ line }, at) => ({ line, items: [], withoutGlobals: at > 0 })),
    ...{ loopLines: [], everyStatement: true, isOptimized: opt !== 'O0', mostFrames: 2, mostPointers: 1 },
  };
}

/** Memory that the program has not written gets a pattern, so that it cannot equal the module's by chance. */
function nativeAnswers(program, plan, choice) {
  const binary = program.native();
  const file = cached(`${program.name}.answers`, [binary, plan, choice, ...probeSources()], (target) => {
    const start = withPrinters(choice, binary, plan.source);
    const ask = (commands, env) => start(commands, { ...env, MALLOC_PERTURB_: '85' });
    const { answers, log } = askDebugger(plan, choice.kind, ask);
    if (answers.length === 0) throw new Error(`The native build of ${program.name} has no answer:\n${log}`);
    writeFileSync(target, JSON.stringify(answers.filter(({ leaves }) => leaves)));
  });
  return JSON.parse(readFileSync(file, 'utf8'));
}

/**
 * The module is read without printers, so it has no say in what lies inside a library type. A union there is left out,
 * since its idle members hold parts of addresses.
 */
function isInContainer(path, { kinds = {} }) {
  const unions = Object.keys(kinds).filter((key) => kinds[key] === 'union' && key.includes('<>'));
  return path.includes('<>') && !unions.some((key) => path.startsWith(key.slice(0, -1)));
}

/**
 * The native answers, less the leaves that the unoptimized module, read without us, has otherwise. Of a result, the
 * module's leaf stands in, since the debuggers also misread Rust's native results.
 */
function comparable(natives, unoptimized) {
  return natives.map((native) => {
    const position = natives.filter(({ stop }) => stop === native.stop).indexOf(native);
    const own = unoptimized.filter(({ stop }) => stop === native.stop)[position]?.leaves ?? {};
    const isSound = Object.keys(native.missing ?? {}).length === 0;
    const [leaves, excluded] = [{}, { ...native.excluded }];
    for (const [path, leaf] of Object.entries(native.leaves)) {
      if (own[path] === leaf || (isSound && isInContainer(path, native))) leaves[path] = leaf;
      else if (native.verb === 'finish' && path in own)
        [leaves[path], excluded[`${path}!`]] = [own[path], 'native result'];
      else excluded[`${path}!`] = 'not comparable';
    }
    return { ...native, leaves, excluded };
  });
}

/** GDB 13 keeps 16 bits of the line of an inlined call, natively too. */
function excuseShortLine(result) {
  const [{ expected, shown } = {}] = result.faults;
  const isCut = result.verb === 'line' && result.verdict === 'wrong' && expected % 2 ** 16 === Number(shown);
  return isCut ? { ...result, verdict: 'excluded', excluded: ['line past 65,535'] } : result;
}

async function compareAt(program, plan, options) {
  const choice = debuggerNamed(options.debugger);
  const whole = nativeAnswers(program, plan, debuggerNamed(plan.printersIn ?? options.debugger));
  const job = guidedJob(plan, whole);
  const natives = comparable(whole, moduleAnswers(program.wasm('O0'), job, whole));
  const modulePath = toolchainBuild(program, options) ?? program.wasm(options.opt);
  const { answers, log } = askDebugger(
    job,
    choice.kind,
    await subjectFor(modulePath, { ...options, debugger: choice }),
  );
  const results = judge(natives, answers, options.opt === 'O0' ? undefined : moduleAnswers(modulePath, job, answers));
  return {
    results: results
      .map((result) => (result.leaves > 0 ? result : { ...result, verdict: 'excluded' }))
      .map(excuseShortLine),
    log,
    modulePath,
  };
}

/** Each is a run of its own. An optimizer inlines other calls, so the last two are for `-O0`. */
export const SAMPLES = ['variables', 'library', 'results'];

export async function compareSampled(program, settings = {}) {
  const options = { ...DEFAULTS, ...RUN_DEFAULTS, ...settings };
  const { valuesIn, libraryIn, resultsIn = valuesIn } = program;
  const files = { variables: valuesIn, library: libraryIn, results: { ...resultsIn, onlyResults: true } };
  const samples = options.sample ?? (options.opt === 'O0' ? SAMPLES : ['variables']);
  const runs = [];
  for (const file of samples.flatMap((name) => files[name] ?? []))
    runs.push(await compareAt(program, planFor(program, file, options), options));
  return {
    results: runs.flatMap(({ results }) => results),
    log: runs.map(({ log }) => log).join(''),
    modulePath: program.wasm(options.opt),
  };
}
