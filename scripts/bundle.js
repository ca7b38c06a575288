// Runs after tsc, and joins the modules behind each program of ours into a few files. Node takes most of a millisecond
// to load a module, and `redwarf debug` would wait for 300 of them. The library's modules stay as they are.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, relative, resolve } from 'node:path';
import { build } from 'rolldown';

/** Every command reads a module. The rest is split by use, so that no command pays for another's start-up. */
const READERS = { name: 'read', test: /dist\/(writer|src\/read)\/(?!errors|source-map)/ };

/** The cache's keys start from this, so that no build takes another's results. */
function nameBuild() {
  const hash = createHash('sha256');
  for (const folder of ['src', 'transform', 'writer']) {
    const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.ts'));
    for (const name of names.sort()) hash.update(`${name}\0`).update(readFileSync(resolve(folder, name)));
  }
  writeFileSync('dist/src/system/build.js', `export const BUILD = '${hash.digest('hex')}';\n`);
}

/** The parts are CommonJS, as Node is much slower to import its own modules and packages than to require them. */
async function bundle(program, codeSplitting) {
  const input = resolve(program);
  const dir = dirname(input);
  const entry = `${basename(input, '.js')}.cjs`;
  const [shebang = ''] = /^#!.*\n/.exec(readFileSync(input, 'utf8')) ?? [];
  // A module finds its neighbours from where tsc put it.
  const transform = (code, path) =>
    code.replaceAll('import.meta.url', `new URL(${JSON.stringify(relative(dir, path))}, import.meta.url).href`);
  await build({
    input,
    platform: 'node',
    external: (name) => /^[\w@]/.test(name) && !/^\w:/.test(name),
    preserveEntrySignatures: 'allow-extension',
    plugins: [{ name: 'keep-urls', transform }],
    output: {
      ...{ dir, format: 'cjs', strict: true, dynamicImportInCjs: false, codeSplitting },
      ...{ entryFileNames: entry, chunkFileNames: 'part-[name].cjs' },
    },
  });
  const start = `import { createRequire } from 'node:module';\nawait createRequire(import.meta.url)('./${entry}').finished;\n`;
  writeFileSync(input, shebang + start);
}

nameBuild();
await bundle('dist/src/cli/main.js', { groups: [READERS] });
await bundle('dist/src/engines/node/host/main.js');
await bundle('dist/src/engines/portable/host/thread.js');
// A page runs it before anything else, so it cannot be a module.
const BROWSER = 'dist/src/engines/portable/hosts/browser';
await build({ input: `${BROWSER}/page/main.js`, output: { file: `${BROWSER}/page.js`, format: 'iife', strict: true } });
