// `redwarf debug --engine browser`, with Chromium as the user.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chromium } from 'playwright-core';
import { cliPath, tool } from '../support/index.js';

const OFFLINE = ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'];

export const startChromium = () => chromium.launch({ executablePath: tool('chromium'), args: OFFLINE });

/** Starts a session. `until` gives the first match in what it has printed since the last match. */
export function serve(folder, flags) {
  const child = spawn(process.execPath, [cliPath, 'debug', '--engine', 'browser', folder, ...flags]);
  const closed = once(child, 'close');
  let [log, seen, wake] = ['', 0, () => {}];
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      log += text;
      wake();
    });
  }
  async function until(pattern) {
    for (;;) {
      const match = pattern.exec(log.slice(seen));
      if (match) {
        seen += match.index + match[0].length;
        return match;
      }
      if (await Promise.race([closed, new Promise((resolve) => (wake = resolve))]))
        if (!pattern.test(log.slice(seen))) throw new Error(`the session ended before ${pattern}:\n${log}`);
    }
  }
  return {
    child,
    until,
    address: until(/open (http\S+)\n/).then(([, address]) => address),
    ended: closed.then(() => log),
  };
}

/** Opens the session's address, and closes the page when that prints `last`. Gives what the two have printed. */
export async function visit(browser, session, last) {
  const page = await browser.newPage();
  const printed = [];
  page.on('pageerror', (error) => printed.push(`error: ${error.message}`));
  page.on('console', (message) => {
    if (!message.text().startsWith('Failed to load resource')) printed.push(message.text());
    if (last?.test(message.text())) page.close();
  });
  await page.goto(await session.address, { waitUntil: 'commit' });
  const log = await session.ended;
  await page.close();
  return { log, printed };
}
