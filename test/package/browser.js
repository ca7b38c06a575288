import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { build, preview } from 'vite';
import { tool } from '../support/index.js';

/** Bundles a module as a web project in `root` would, runs it in Chromium, and gives its default export. */
export async function inChromium(root, script) {
  writeFileSync(join(root, 'page.js'), script);
  writeFileSync(join(root, 'index.html'), '<!doctype html>');
  const config = { root, configFile: false, logLevel: 'error' };
  const lib = { entry: 'page.js', formats: ['es'], fileName: 'bundle' };
  await build({ ...config, build: { lib, outDir: '.', emptyOutDir: false, minify: false } });
  const server = await preview({ ...config, build: { outDir: '.' }, preview: { host: '127.0.0.1', port: 0 } });
  const browser = await chromium.launch({ executablePath: tool('chromium'), args: ['--disable-quic'] });
  try {
    const page = await browser.newPage();
    await page.goto(server.resolvedUrls.local[0]);
    return await page.evaluate("import('/bundle.js').then((module) => module.default)");
  } finally {
    await browser.close();
    await server.close();
  }
}
