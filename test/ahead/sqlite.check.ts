// SQLite as one object with a section for each function, on the plainest processor and on the one that relaxes.
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { attach } from '../../dist/src/attach.js';
import { build } from '../../dist/src/engines/wasm2c/build.js';
import { INSTANCE } from '../../dist/src/engines/wasm2c/glue.js';
import { findToolchain } from '../../dist/src/engines/wasm2c/toolchain.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { cached, output, redwarf, tempFolder } from '../support/index.js';
import { sqliteWasm } from '../support/sqlite.js';
import { binutil, linkOnly, mapWithSymbols, saved } from './build.js';
import { debugged, instructionsOf, loadedBytes, positions, verifierErrors } from './judges.js';

const wasm = sqliteWasm('O2');
const FLAGS = ['-pie', '-Wl,--wrap=main,--gc-sections'];
const megabytes = (path) => `${(statSync(path).size / 1e6).toFixed(1)} MB`;

/** The objects that the wasm2c engine makes, and the program that it links. */
async function compile(arch) {
  const toolchain = findToolchain(arch === 'x86_64' ? undefined : arch);
  const cc = [...toolchain.cc, '-ffunction-sections', '-fasynchronous-unwind-tables', '-Wl,--no-relax'];
  const scratch = cached('sqlite-objects', [readFileSync(wasm), cc], (path) => mkdirSync(path));
  if (!existsSync(join(scratch, 'guest')))
    await build(
      new WasmModule(readFileSync(wasm)),
      { scratch, modulePath: wasm, env: {}, dirs: [] },
      { ...toolchain, cc },
    );
  const others = readdirSync(scratch).filter((name) => name.endsWith('.o') && name !== 'guest.o');
  return {
    object: join(scratch, 'guest.o'),
    others: others.map((name) => join(scratch, name)),
    program: join(scratch, 'guest'),
  };
}

describe.each(['x86_64', 'riscv64'])('SQLite for %s', (arch) => {
  test('is attached as an object, and linked by both linkers', async () => {
    const { object, others, program } = await compile(arch);
    // The instance is another object's, so each frame's own context has to do.
    const { context, ...map } = await mapWithSymbols(wasm, program, INSTANCE);
    const [bare, ours] = ['bare.o', 'ours.o'].map((name) => join(tempFolder(), name));
    output(binutil(arch, 'objcopy'), ['--strip-debug', '-R', '.eh_frame', object, bare]);
    const { status, stderr } = redwarf([
      'attach',
      wasm,
      bare,
      '--map',
      saved('map.json', JSON.stringify(map)),
      '-o',
      ours,
    ]);
    expect(status, stderr).toBe(0);
    console.log(`${stderr}object: ${megabytes(bare)} bare, ${megabytes(ours)} attached, ${megabytes(object)} with -g`);

    for (const linker of ['ld', 'lld']) {
      const link = (guest) => linkOnly([guest, ...others, '-lm'], { arch, linker, flags: FLAGS });
      const [linked, plain] = [link(ours), link(bare)];
      console.log(`${linker}: ${megabytes(plain)} bare, ${megabytes(linked)} attached`);
      expect(loadedBytes(linked, arch) === loadedBytes(plain, arch)).toBe(true);
      expect(verifierErrors(linked)).toEqual([]);
      const text = await debugged(linked, ['break sqlite3BtreeInsert', 'backtrace'], arch);
      expect(text).toMatch(
        /#0 +sqlite3BtreeInsert \([\s\S]* sqlite3VdbeExec \([\s\S]* sqlite3_exec \([\s\S]* main \(\) at \S+sqlite-queries.c:25/,
      );
      if (linker === 'ld') continue;

      // The wasm2c adapter reads the C compiler's DWARF, which the linker has kept in step with the code.
      const theirs = link(object);
      const derived = saved('derived', (await attach(readFileSync(wasm), readFileSync(theirs))).artifact);
      const names = map.functions.filter((_, i) => i % 20 === 0).map(({ symbol }) => symbol);
      const [found, expected] = [linked, theirs].map((path) => instructionsOf(path, names));
      expect(found.length).toBeGreaterThan(10_000);
      const addr2line = binutil(arch, 'addr2line');
      expect(positions(linked, found, addr2line)).toEqual(positions(derived, expected, addr2line));
    }
  });
});
