import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { build } from '../../dist/src/engines/wasm2c/build.js';
import { findToolchain } from '../../dist/src/engines/wasm2c/toolchain.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { compileNative, compileWasm, output, run, tempFolder, tool } from '../support/index.js';
import { WABT } from './build.js';

afterEach(() => vi.unstubAllEnvs());

function executable(version, modulePath, request = {}) {
  vi.stubEnv('PATH', [dirname(tool(WABT[version])), process.env.PATH].join(delimiter));
  const whole = { modulePath, args: [], env: {}, dirs: [], options: {}, scratch: tempFolder(), ...request };
  return build(new WasmModule(readFileSync(modulePath)), whole, findToolchain());
}

function assemble(text) {
  const path = join(tempFolder(), 'module.wasm');
  output('wabt/wat2wasm', ['-', '-o', path], { input: text });
  return path;
}

function folderWithData() {
  const cwd = tempFolder('a "quoted" folder\\');
  mkdirSync(join(cwd, 'data'));
  return cwd;
}

describe.each(Object.keys(WABT))('the WASI host, with wabt %s', (version) => {
  test('a program that uses files, clocks and its input does what its native build does', async () => {
    const env = { GREETING: 'hello "wörld" \\n */' };
    const cwd = folderWithData();
    const dirs = [{ host: join(cwd, 'data'), guest: 'data' }];
    const program = await executable(version, compileWasm('wasm2c/system.c'), { env, dirs });
    const [args, input] = [['one', 'two words'], 'first\nsecond\n'];
    const native = run(compileNative('wasm2c/system.c'), args, { input, env, cwd: folderWithData() });
    expect(native.stdout).toContain('302 files');
    expect(run(program, args, { input })).toEqual(native);

    writeFileSync(join(cwd, 'outside'), '');
    mkdirSync(join(cwd, 'data/sub'));
    symlinkSync('../outside', join(cwd, 'data/up'));
    symlinkSync(cwd, join(cwd, 'data/absolute'));
    for (const path of ['data/../outside', 'data/sub/../../outside', 'data/up', 'data/absolute/outside']) {
      expect(output(program, [path])).toBe(`${path}: refused\n`);
    }
    expect(output(program, ['data/sub/../b.txt'])).toBe('data/sub/../b.txt: ok\n');
  });

  test('a reactor is initialized, its main gives the status, and its names stay out of the C', async () => {
    const wasm = assemble(`(module (import "env" "memory" (memory 1))
      (func (export "_initialize") (export "*/ #error */") (i32.store (i32.const 0) (i32.const 40)))
      (func (export "main") (param i32 i32) (result i32) (i32.add (i32.load (i32.const 0)) (local.get 0))))`);
    expect(run(await executable(version, wasm), ['one']).status).toBe(42);
  });
});

test.each([
  ['(import "env" "draw" (func)) (import "env" "fill" (func))', 'lacks the import "env.draw", "env.fill"'],
  ['(import "wasi_snapshot_preview1" "fd_close" (func))', '"wasi_snapshot_preview1.fd_close" with the type () -> ()'],
  ['(import "wasi_snapshot_preview1" "status" (func (param i32) (result i32)))', '"wasi_snapshot_preview1.status"'],
])('a module with %j is refused', async (imports, complaint) => {
  await expect(executable('1.0.32', assemble(`(module ${imports} (func (export "_start")))`))).rejects.toThrow(
    complaint,
  );
});

test('a library is refused', async () => {
  await expect(executable('1.0.32', assemble('(module)'))).rejects.toThrow('exports neither _start nor main');
});
