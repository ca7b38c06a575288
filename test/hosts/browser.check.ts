import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { compileEmscripten } from '../support/emscripten.js';
import { cacheFolder, commandFile, compileWasm, fixture, output, tempFolder, tool } from '../support/index.js';
import { bindgenPackage, crew, marked } from '../toolchains/builds.js';
import { serve, startChromium, visit } from './chromium.js';
import { at, tally } from './support.js';

let browser: Awaited<ReturnType<typeof startChromium>>;
let session: ReturnType<typeof serve>;
beforeAll(async () => {
  browser = await startChromium();
});
afterEach(() => session.child.kill());
afterAll(() => browser.close());

/** A folder with these files, and those that lie beside `built`. */
function site(files, built?) {
  const folder = tempFolder();
  if (built) cpSync(dirname(built), folder, { recursive: true });
  for (const [name, contents] of Object.entries(files)) writeFileSync(join(folder, name), contents);
  return folder;
}

function debugSite(folder, commands, last, binary = 'gdb') {
  session = serve(folder, ['--debugger', tool(binary), '--batch', commandFile(commands)]);
  return visit(browser, session, last);
}

const emscripten = (...flags) => compileEmscripten('hosts/stock.c', ['-g', '-sALLOW_MEMORY_GROWTH', ...flags]);
const IN_PAGE = '<!doctype html><script async src="stock.js"></script>';

test.each([
  ['the main thread', IN_PAGE],
  ['a worker', '<!doctype html><script>new Worker("stock.js")</script>'],
])("Emscripten's output on %s", async (_, page) => {
  const commands = ['break stack if height == 0', 'run', 'backtrace', 'print weigh(top, 0)', 'set var top->weight = 5'];
  const { log, printed } = await debugSite(
    site({ 'stock.html': page }, emscripten()),
    [...commands, 'continue'],
    /total/,
  );
  expect(log).toMatch(/#0 +stack \(height=0\).*\n#1 .*height=1.*\n#2 .*height=2.*\n#3 .* main[^$]*\$1 = 11\n/);
  expect(printed).toEqual(['total 27']);
});

test("Emscripten's longjmp leaves no frame behind", async () => {
  const folder = site({ 'index.html': '<script src="leap.js"></script>' }, compileEmscripten('hosts/leap.c'));
  const commands = ['break rest', 'run', 'backtrace', 'up', 'print tries', 'continue'];
  const { log, printed } = await debugSite(folder, commands, /reached/);
  expect(log).toMatch(/#0 +rest \(reached=5\).*\n#1 .* attempt \(start=4\).*\n#2 .* main[^$]*\$1 = 5\n/);
  expect(printed).toEqual(['reached 50']);
});

test("Emscripten's pthreads each have their own locals", async () => {
  const folder = site({ 'index.html': '<script src="crew.js"></script>' }, crew());
  const round = ['print shift->hours', 'print own', 'continue'];
  const commands = [`break ${marked('crew.c', 'work')}`, 'run', ...round, ...round];
  const { log, printed } = await debugSite(folder, commands, /worked/);
  expect(log.match(/(?<=^\$\d = )\d$/gm)?.join(), log).toMatch(/^(3,3,5,5|5,5,3,3)$/);
  expect(printed).toContain('worked 16');
});

test('LLDB stops at a trap in a page', async () => {
  const page = `<script>var Module = { arguments: ['far'] }</script>${IN_PAGE}`;
  const { log } = await debugSite(
    site({ 'index.html': page }, emscripten()),
    ['run', 'p crate->below->weight', 'kill'],
    undefined,
    'lldb',
  );
  expect(log).toMatch(RegExp(`${at('far')}.*\\(int\\) 11\\n`, 's'));
});

test("wasm-bindgen's output", async () => {
  bindgenPackage(fixture('toolchains/scales'), 'weigh.cjs');
  const [module, built] = [
    join(cacheFolder, 'wasm-bindgen-target/wasm32-unknown-unknown/debug/scales.wasm'),
    join(tempFolder(), 'scales.js'),
  ];
  output('wasm-bindgen/wasm-bindgen', ['--keep-debug', '--target=web', `--out-dir=${dirname(built)}`, module]);
  const page = `<!doctype html><script type="module">
    import init, { Scale } from './scales.js';
    await init();
    const scale = new Scale('kitchen');
    for (const grams of [250, 40]) scale.weigh(grams);
    for (const index of [0, 1, 7]) console.log(scale.report(index));
  </script>`;
  const reading = marked('scales/src/lib.rs', 'reading');
  const commands = [`break ${reading} if index == 1`, 'run', 'print *self', 'continue', 'print index', 'kill'];
  const { log, printed } = await debugSite(site({ 'index.html': page }, built), commands);
  expect(log).toMatch(/label: "kitchen".*250, 40.*Wasm trap: unreachable.*\$2 = 7\n/s);
  expect(printed.slice(0, 2)).toEqual(['kitchen: 250 of 290', 'kitchen: 40 of 290']);
});

const inlined = (module) => `Uint8Array.from(atob('${readFileSync(module, 'base64')}'), (char) => char.charCodeAt(0))`;
const instanceOf = (bytes, report) =>
  `new WebAssembly.Instance(new WebAssembly.Module(${bytes}), { env: { report: ${report} } })`;

test.each(['gdb', 'lldb'])('%s finds modules that are in no file, of which one calls the other', async (binary) => {
  const other = compileWasm('hosts/tally.c', {
    flags: ['-Damount=more'],
    linkFlags: ['-nostdlib', '-Wl,--no-entry'],
  });
  const page = `<script>
    const inner = ${instanceOf(inlined(other), 'console.log')};
    ${instanceOf(inlined(tally()), '(total) => inner.exports.add(total * 10)')}.exports.add(4);
  </script>`;
  const commands = [`b ${at('add', 'hosts/tally.c')}`, 'run', 'p amount', 'continue', 'p more', 'continue'];
  const { log, printed } = await debugSite(site({ 'index.html': page }), commands, /40/, binary);
  expect(log).toMatch(/[=)] 4\n.*[=)] 40\n/s);
  expect(printed).toEqual(['40']);
});

test('an idle page is interrupted, hears of a new breakpoint, and is loaded again by run', async () => {
  const script = `fetch('tally.wasm').then((response) => response.arrayBuffer()).then((bytes) => {
    window.add = ${instanceOf('bytes', 'console.log')}.exports.add;
    add(1);
  })`;
  session = serve(site({ 'index.html': `<script>${script}</script>`, 'tally.wasm': readFileSync(tally()) }), []);
  const say = (command, answer) => session.child.stdin.write(`${command}\n`) && session.until(answer);
  const page = await browser.newPage();
  await page.goto(await session.address);
  await session.until(/a page is waiting/);
  await Promise.all([page.waitForEvent('console'), say('run', /Starting program/)]);
  const [gdb] = readFileSync(`/proc/${session.child.pid}/task/${session.child.pid}/children`, 'utf8')
    .split(' ')
    .filter((pid) => pid && readFileSync(`/proc/${pid}/comm`, 'utf8').includes('gdb'));
  process.kill(Number(gdb), 'SIGINT');
  await session.until(/SIGINT/);
  await say('print total', /\$1 = 1\n/);
  await say('break add\ncontinue', /Continuing/);
  page.evaluate('add(2)').catch(() => {});
  await session.until(/add \(amount=2\)/);
  await say('run', /add \(amount=1\)/);
  await page.close();
  await say('continue', /exited normally|not being run/);
});

test('more workers can stop than a browser has connections', async () => {
  const worker = `onmessage = ({ data }) => postMessage(${instanceOf(inlined(tally()), 'Object')}.exports.add(data))`;
  const page = `<script>
    const workers = Array.from({ length: 9 }, () => new Worker('worker.js'));
    const answers = workers.map((worker, at) => new Promise((resolve) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.postMessage(at + 1);
    }));
    Promise.all(answers).then((totals) => console.log(totals.join()));
  </script>`;
  const folder = site({ 'index.html': page, 'worker.js': worker, 'tally.wasm': readFileSync(tally()) });
  const { log, printed } = await debugSite(folder, ['break add', 'run', ...Array(9).fill('continue')], /9/);
  expect(
    log
      .match(/(?<=Breakpoint 1, add \(amount=)\d/g)
      .sort()
      .join(),
    log,
  ).toBe('1,2,3,4,5,6,7,8,9');
  expect(printed).toEqual(['1,2,3,4,5,6,7,8,9']);
});
