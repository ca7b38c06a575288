// What a JIT in C pays through `redwarf.h` and `redwarf serve`, and whether either of them grows.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { buildHost, serverCommand } from '../test/serve/support.js';
import { tempFolder } from '../test/support/files.js';
import { denseMap } from '../test/support/maps.js';
import { seededRandom } from '../test/support/random.js';
import { generateModule } from './generate.js';
import { MODULES, median } from './measure.js';

const WORK = 'One more function through `redwarf.h`, median';
const SAMPLE = 2000;
const LIMIT_MS = 2;
/** Caches hold less of a larger module. */
const ALLOWED_RISE = 1.5;
const [WARM_ROUNDS, ROUNDS] = [5000, 10_000];
/** Less than one forgotten entry of a table in each round. */
const ALLOWED_BYTES_PER_ROUND = 16;

const generated = (units) => generateModule({ units, functions: 28, statements: 80 }).bytes;

/** Gives a function that sends a line, and gives the numbers of the line that comes back. */
function conversation(input, output) {
  const lines = createInterface({ input })[Symbol.asyncIterator]();
  return async (text) => {
    output.write(`${text}\n`);
    const { value } = await lines.next();
    if (!value) throw new Error('the host or its server has failed');
    return value.split(' ').map(Number);
  };
}

/** Functions come in random order, so that none finds its unit in a cache more often than by luck. */
function startHost(mode, bytes, env = { REDWARF_SERVE: serverCommand() }) {
  const { functions, ...instance } = denseMap(bytes, { stackSlots: 0 });
  const sample = seededRandom(1).shuffled(functions).slice(0, SAMPLE);
  const entries = sample.map((code) => `${code.address} ${JSON.stringify({ functions: [code] })}\n`).join('');
  const cwd = tempFolder();
  const files = { module: bytes, map: JSON.stringify(instance), entries };
  for (const [name, contents] of Object.entries(files)) writeFileSync(join(cwd, name), contents);
  const host = spawn(buildHost(join(import.meta.dirname, 'serve.c'), ['-O2']), [mode, ...Object.keys(files)], {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  return { count: sample.length, rounds: conversation(host.stdout, host.stdin), end: () => host.stdin.end() };
}

/** The modules take turns, so that a change in load falls on all alike. */
async function medianTimes(...modules) {
  const hosts = modules.map((bytes) => ({ ...startHost('times', bytes), times: [] }));
  for (let i = 0; i < Math.min(...hosts.map(({ count }) => count)); i++)
    for (const { rounds, times } of hosts) times.push((await rounds(1))[0]);
  for (const host of hosts) host.end();
  return hosts.map(({ times }) => median(times));
}

async function leaks() {
  const BENCH_SOCKET = join(tempFolder(), 'socket');
  const listener = createServer().listen(BENCH_SOCKET);
  const REDWARF_SERVE = serverCommand(['--expose-gc', '--import', import.meta.resolve('./serve-heap.js')]);
  const host = startHost('rounds', generated(10), { REDWARF_SERVE, BENCH_SOCKET });
  const [socket] = await once(listener, 'connection');
  const askServer = conversation(socket, socket);
  const heapsAfter = async (rounds) => [(await host.rounds(rounds))[1], (await askServer(''))[0]];
  const [before, after] = [await heapsAfter(WARM_ROUNDS), await heapsAfter(ROUNDS)];
  host.end();
  listener.close();
  return ['The host', 'The server'].map((side, i) => ({
    work: `${side}'s heap after 10,000 rounds of adding and removing`,
    module: '280 generated functions',
    beside: `before them, + ${ALLOWED_BYTES_PER_ROUND} bytes a round`,
    ours: after[i] / 1000,
    peer: (before[i] + ALLOWED_BYTES_PER_ROUND * ROUNDS) / 1000,
    unit: 'kB',
    target: 1,
    kept: `${(after[i] - before[i]).toLocaleString('en')} bytes more`,
  }));
}

export async function measure() {
  const rows = [];
  for (const [module, path] of Object.entries(MODULES)) {
    const [ours] = await medianTimes(readFileSync(path));
    rows.push({ work: WORK, module, beside: 'the limit', ours, peer: LIMIT_MS, unit: 'ms', target: 1 });
  }
  const [peer, ours] = await medianTimes(generated(110), generated(1100));
  const growth = { module: '30,800 generated functions', beside: 'a tenth as many', target: ALLOWED_RISE };
  return [...rows, { work: WORK, ...growth, ours, peer, unit: 'ms' }, ...(await leaks())];
}
