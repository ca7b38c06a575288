// node in-chromium.js MODULE [flags of redwarf debug]: a batch session on a WASI command that runs in a page.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { fixture, tempFolder } from '../support/index.js';
import { serve, startChromium, visit } from './chromium.js';

const [module, ...flags] = process.argv.slice(2);
const folder = tempFolder();
cpSync(fixture('hosts/command'), folder, { recursive: true });
cpSync(module, join(folder, 'program.wasm'));
const browser = await startChromium();
console.log((await visit(browser, serve(folder, flags), /^ended/)).log);
await browser.close();
