// What each stop costs once the program runs, timed inside GDB, beside the native build.
import { compileNative, compileWasm } from '../test/support/index.js';
import { sessions } from './launches.js';
import { median } from './measure.js';

const SOURCE = 'relay/stops.c';
const [HITS, STEPS, FRAMES] = [10_000, 500, 50_000];

const stopwatch = (name, commands) =>
  `python start = time.perf_counter(); [gdb.execute(it, to_string=True) for it in ${commands}]; ` +
  `print("@${name}", time.perf_counter() - start)`;

const COMMANDS = [
  ...['python import time', 'tbreak main', `run ${HITS + STEPS} ${FRAMES}`],
  `tbreak visit if round == ${HITS} && at->next->key == 2`,
  stopwatch('hit', '["continue"]'),
  stopwatch('step', `["step"] * ${STEPS}`),
  ...['tbreak bottom', 'continue'],
  stopwatch('backtrace', '["backtrace"]'),
];

const ROWS = {
  hit: { work: 'A breakpoint whose condition is false', scale: 1e6 / HITS, unit: 'µs', target: 1 },
  step: { work: '`step`', scale: 1e3 / STEPS, unit: 'ms', target: 1.5 },
  backtrace: { work: 'A backtrace of 50,000 frames', scale: 1, unit: 's', target: 1.5 },
};

const timesIn = ({ stdout }) =>
  Object.fromEntries([...stdout.matchAll(/^@(\w+) (\S+)$/gm)].map(([, name, seconds]) => [name, Number(seconds)]));

export async function measure() {
  const { native, ours } = sessions(COMMANDS, /, visit \(.*round=10000\).*, bottom \(/s);
  const [program, module] = [compileNative(SOURCE), compileWasm(SOURCE, { linkFlags: ['-Wl,-z,stack-size=8000000'] })];
  const rounds = [1, 2, 3].map(() => ({ native: timesIn(native(program)), ours: timesIn(ours(module)) }));
  return Object.entries(ROWS).map(([name, { scale, ...row }]) => ({
    ...row,
    module: 'small C program',
    beside: 'the native build',
    ours: median(rounds.map((times) => times.ours[name])) * scale,
    peer: median(rounds.map((times) => times.native[name])) * scale,
  }));
}
