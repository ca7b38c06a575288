// The package as users get it. npm fetches its dependencies from the registry, or from its own cache.
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import { transform } from '../../dist/src/index.js';
import manifest from '../../package.json';
import { commandFile, compileWasm, output, root, run, tempFolder } from '../support/index.js';
import { denseMap } from '../support/maps.js';
import { inChromium } from './browser.js';

const wasm = compileWasm('debug/echo.c');
const map = denseMap(readFileSync(wasm));
const expectedElf = Buffer.from(transform(readFileSync(wasm), map).elf).toString('base64');
const installed = (name) => join(root, 'node_modules/.bin', name);

/** Packing builds anew, which must not happen under the other tests. */
function copyOfCheckout() {
  const copy = tempFolder('checkout ');
  const names = readdirSync(root).filter((name) => !['.git', '.cache', 'dist', 'node_modules'].includes(name));
  for (const name of names) cpSync(join(root, name), join(copy, name), { recursive: true });
  return copy;
}

function pack() {
  const cwd = copyOfCheckout();
  symlinkSync(join(root, 'node_modules'), join(cwd, 'node_modules'));
  mkdirSync(join(cwd, 'dist'));
  writeFileSync(join(cwd, 'dist/stale.js'), '');
  const [{ filename, files }] = JSON.parse(output('npm', ['pack', '--json', '--foreground-scripts=false'], { cwd }));
  return { tarball: join(cwd, filename), files: files.map(({ path }) => path) };
}

function gitUrl() {
  const cwd = copyOfCheckout();
  const git = (...args) => output('git', ['-c', 'user.name=test', '-c', 'user.email=test@invalid', ...args], { cwd });
  git('init');
  git('add', '.');
  git('commit', '--no-gpg-sign', '--no-verify', '-m', 'All');
  return `git+${pathToFileURL(cwd)}`;
}

function install(source, ...flags) {
  const cwd = tempFolder('my project ');
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ version: '9.9.9', type: 'module' }));
  writeFileSync(join(cwd, 'map.json'), JSON.stringify(map));
  cpSync(wasm, join(cwd, 'app.wasm'));
  output('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', ...flags, source], { cwd });
  return cwd;
}

const npx = (cwd, ...args) => run('npx', ['--no', '--offline', '--', 'redwarf', ...args], { cwd });
const evaluate = (cwd, script) => run(process.execPath, ['--input-type=module', '-e', script], { cwd });

const TRANSFORM = `
  import { readFileSync } from 'node:fs';
  import { transform } from 'redwarf';
  const { elf } = transform(readFileSync('app.wasm'), JSON.parse(readFileSync('map.json')));
  process.stdout.write(Buffer.from(elf).toString('base64'));`;

const CONSUMER = `
  import { type OffsetMap, transform } from 'redwarf';
  import { attach } from 'redwarf/attach';
  import { JitSession } from 'redwarf/jit';
  declare const [bytes, map]: [Uint8Array, OffsetMap];
  export const kept: number = transform(bytes, map).report.lines.kept;
  export const artifact: Uint8Array = (await attach(bytes, bytes)).artifact;
  using session = new JitSession(bytes, map);
  // @ts-expect-error
  session.add(map);`;

let packed: ReturnType<typeof pack>;
beforeAll(() => {
  packed = pack();
});

test('the tarball passes publint, and holds only what runs', () => {
  expect(output(installed('publint'), ['run', '--strict', packed.tarball])).toContain('All good!');
  const wanted =
    /^(dist\/(src|transform|writer)\/.*\.(c?js|d\.ts)|debugger\/.*\.py|(schema|include)\/.*|.*\/host\/.*\.[ch])$/;
  const others = packed.files.filter((path) => !wanted.test(path) && path !== 'README.md');
  expect(others.sort()).toEqual(['LICENSE', 'package.json']);
  expect(packed.files).not.toContain('dist/src/cli/main.d.ts');
  expect(packed.files).toContain('include/redwarf.h');
});

function expectToDebug(cwd, ...flags) {
  const commands = commandFile(['b main', 'run', 'p 21 * argc']);
  const { stdout, stderr } = npx(cwd, 'debug', 'app.wasm', ...flags, '--batch', commands, '--', 'first');
  expect(stdout + stderr).toMatch(/main ?\(argc=2, .* at .*echo\.c:\d+.* 42$/ms);
  expect(stdout + stderr).not.toMatch(/Traceback|No such file/);
}

describe.each([
  ['npm pack', () => packed.tarball, 'lldb'],
  ['a git URL', gitUrl, 'gdb'],
])('installed from %s', (_, source, binary) => {
  let cwd: string;
  beforeAll(() => {
    cwd = install(source());
  });

  test(`npx redwarf debug stops in the source, in ${binary}`, () => expectToDebug(cwd, '--debugger', binary));

  test('the version is ours', () => {
    expect(npx(cwd, '--version').stdout).toBe(`${manifest.version}\n`);
  });

  test('the library works, and has types that need no others', () => {
    expect(evaluate(cwd, TRANSFORM).stdout).toBe(expectedElf);
    writeFileSync(join(cwd, 'consumer.ts'), CONSUMER);
    const flags = ['--strict', '--noEmit', '--module', 'nodenext', '--target', 'es2022', '--lib', 'es2022'];
    expect(run(installed('tsc'), [...flags, 'consumer.ts'], { cwd })).toMatchObject({ status: 0, stdout: '' });
  });
});

describe('installed without koffi', () => {
  let cwd: string;
  beforeAll(() => {
    cwd = install(packed.tarball, '--omit=optional');
  });

  test('the core works in Node and on the command line', () => {
    expect(readdirSync(join(cwd, 'node_modules'))).not.toContain('koffi');
    expect(evaluate(cwd, TRANSFORM).stdout).toBe(expectedElf);
    npx(cwd, 'transform', 'app.wasm', '--map', 'map.json', '-o', 'app.elf');
    expect(readFileSync(join(cwd, 'app.elf'), 'base64')).toBe(expectedElf);
  });

  test('the core gives the same bytes in Chromium', async () => {
    const script = `
      import { createListing, transform } from 'redwarf';
      const module = new Uint8Array(await (await fetch('app.wasm')).arrayBuffer());
      const { elf } = transform(module, await (await fetch('map.json')).json());
      const bare = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0, 1, 4, 1, 96, 0, 0, 3, 2, 1, 0, 10, 5, 1, 3, 0, 1, 11);
      const { text } = await createListing(bare, 'bare.wat');
      export default { elf: btoa(Array.from(elf, (byte) => String.fromCharCode(byte)).join('')), text };`;
    expect(await inChromium(cwd, script)).toEqual({ elf: expectedElf, text: expect.stringContaining('nop') });
  });

  test('what needs koffi says how to get it', () => {
    const advice = expect.stringContaining('npm install koffi');
    expect(npx(cwd, 'debug', 'app.wasm', '--engine', 'node', '--batch', commandFile(['run']))).toMatchObject({
      status: 3,
      stderr: advice,
    });
    const script = "import { registerImage } from 'redwarf/jit'; registerImage(Buffer.from('\\x7fELF'.padEnd(64)));";
    expect(evaluate(cwd, script).stderr).toEqual(advice);
  });

  test('the portable engine takes over', () => expectToDebug(cwd));

  test('the wasm2c engine still debugs', () => expectToDebug(cwd, '--engine', 'wasm2c'));
});
