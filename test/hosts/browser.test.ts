import { once } from 'node:events';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { commandFile, fixture, tempFolder } from '../support/index.js';
import { serve, startChromium, visit } from './chromium.js';
import { tally } from './support.js';

function site() {
  const folder = join(tempFolder(), 'site');
  cpSync(fixture('hosts/site'), folder, { recursive: true });
  cpSync(tally(), join(folder, 'tally.wasm'));
  return folder;
}

test('a page is debugged on its main thread and in each kind of worker', async () => {
  const commands = ['break add', 'run', 'set var amount = 2', 'finish', ...Array(6).fill('continue')];
  const session = serve(site(), ['--batch', commandFile(commands)]);
  const browser = await startChromium();
  try {
    const { log, printed } = await visit(browser, session, /^done/);
    expect(log.match(/(?<=Breakpoint 1, add \(amount=)\d+/g), log).toEqual(['1', '20', '300', '4000', '50000']);
    expect(log).toMatch(
      /Value returned is \$1 = 2\n.*share \(parts=0\).*Wasm trap: division by zero.*exited normally/s,
    );
    const exported = 'memory,add,sharer,__indirect_function_table';
    expect(printed).toEqual([
      `shape report,${exported} ${exported} true 1`,
      'page CSS1Compat 1 /',
      ...['total 2', 'caught RuntimeError', 'total 20', 'total 300', 'total 4000', 'total 50002', 'done'],
    ]);
  } finally {
    session.child.kill();
    await browser.close();
  }
});

describe('the bridge', () => {
  let session: ReturnType<typeof serve>;
  let address: URL;
  let cookie: string;

  /** The path goes as it is written. */
  async function ask(path, headers = { cookie }) {
    const sent = request({ host: address.hostname, port: address.port, path, headers, agent: false }).end();
    const [response, socket] = await Promise.race([once(sent, 'response'), once(sent, 'upgrade')]);
    socket?.destroy();
    return { status: response.statusCode, headers: response.headers, body: socket ? '' : await text(response) };
  }
  const statusOf = async (path, headers) => (await ask(path, headers)).status;

  beforeAll(async () => {
    const folder = site();
    mkdirSync(`${folder}-next-door`);
    for (const path of [join(folder, '../private'), `${folder}-next-door/private`]) writeFileSync(path, 'private');
    symlinkSync('../private', join(folder, 'file-link'));
    symlinkSync('..', join(folder, 'folder-link'));
    symlinkSync('tally.js', join(folder, 'inner-link'));
    session = serve(folder, []);
    address = new URL(await session.address);
    [cookie] = (await ask(`/${address.search}`, {})).headers['set-cookie'][0].split(';');
  });
  afterAll(() => {
    session.child.stdin.end();
    return session.ended;
  });

  test('listens on loopback, and trades its secret for a cookie that no script or other site gets', async () => {
    expect(address.href).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?redwarf=[\w-]{32}$/);
    expect((await ask(`/index.html${address.search}&a=1`, {})).headers).toMatchObject({
      location: `${address.origin}/index.html?a=1`,
      'set-cookie': [expect.stringMatching(/; HttpOnly; SameSite=Strict$/)],
    });
    expect([await statusOf('/tally.js'), await statusOf('/inner-link')]).toEqual([200, 200]);
  });

  const socket = { connection: 'Upgrade', upgrade: 'websocket', 'sec-websocket-key': 'key' };

  test.each([
    ['/tally.js', {}, 200],
    ['/.redwarf/page.js', {}, 200],
    ['/.redwarf/module', {}, 204],
    ['/.redwarf/forget', {}, 204],
    ['/.redwarf/notices', socket, 101],
  ])('%s needs the secret, this origin and this host', async (path, more, status) => {
    expect(await statusOf(path, { ...more, cookie, origin: address.origin })).toBe(status);
    const refused = [
      {},
      { cookie: cookie.replace(/=.*/, `=${'A'.repeat(32)}`) },
      { cookie, origin: 'http://other.invalid' },
      { cookie, origin: 'null' },
      { cookie, 'sec-fetch-site': 'cross-site' },
      { cookie, 'sec-fetch-site': 'same-site' },
      { cookie, host: `other.invalid:${address.port}` },
    ];
    for (const headers of refused)
      expect(await statusOf(path, { ...more, ...headers }), JSON.stringify(headers)).toBe(403);
    expect(await statusOf(`${path}?redwarf=wrong`, more)).toBe(403);
  });

  test.each([
    ...['/../private', '/%2e%2e/private', '/..%2fprivate', '/%2e%2e%2fprivate', '/..%5cprivate', '/%252e%252e/private'],
    ...['/..%2fsite-next-door/private', '/..%2f', '/file-link', '/folder-link/private', '/folder-link/', '/%00', '/%'],
  ])('%s is not served', async (path) => {
    expect(await ask(path)).toMatchObject({ status: 404, body: 'redwarf: no such file\n' });
  });
});
