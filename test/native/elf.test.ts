import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { isDebugSection, readDebugSections, replaceObjectDwarf } from '../../dist/src/native/debug-sections.js';
import { editElf } from '../../dist/src/native/edit.js';
import { ElfFile } from '../../dist/src/native/elf.js';
import { InputError } from '../../dist/src/read/errors.js';
import { output, run, seededRandom, tempFolder } from '../support/index.js';

const folder = tempFolder();
const source = join(folder, 'twice.c');
writeFileSync(source, 'static int twice(int x) { return 2 * x; }\nint main(void) { return twice(21); }\n');

function build(name, flags) {
  const path = join(folder, name);
  output('clang', ['-g', ...flags, source, '-o', path]);
  return { path, elf: new ElfFile(readFileSync(path)) };
}

function save(name, pieces) {
  writeFileSync(join(folder, name), pieces.join(), { mode: 0o755 });
  return join(folder, name);
}

const dwarfOf = (path) => output('llvm-dwarfdump', ['--debug-info', '--debug-line', path]).replace(/.*\n/, '');
const asNew = (sections) => [...sections].map(([name, bytes]) => ({ name, bytes }));

describe.each([
  ['an x86-64 object', ['-c']],
  ['an AArch64 object', ['-c', '--target=aarch64-linux-gnu']],
  ['a compressed object', ['-c', '-gz=zlib']],
  ['an executable', ['-gz=zlib']],
  ['an executable that keeps its relocations', ['-Wl,--emit-relocs']],
])('%s', (name, flags) => {
  const { path, elf } = build(name, flags);

  test('has the functions that nm lists', () => {
    const listed = output('llvm-nm', ['-P', '-t', 'd', path]).match(/^(twice|main) .*/gm);
    const symbols = elf.symbols.filter((symbol) => /^(twice|main)$/.test(symbol.name));
    const read = symbols.map(({ name, global, value, size }) => `${name} ${global ? 'T' : 't'} ${value} ${size}`);
    expect(read.sort()).toEqual(listed);
  });

  test('says the same after its DWARF is read and put back', () => {
    const edited = save(`${name}.out`, editElf(elf, { drop: isDebugSection, add: asNew(readDebugSections(elf)) }));
    expect(dwarfOf(edited)).toContain('"twice"');
    expect(dwarfOf(edited).replace(/ "\.text"/g, '')).toBe(dwarfOf(path).replace(/ "\.text"/g, ''));
    expect(run('readelf', ['--all', edited]).stderr).toBe('');
  });
});

test('dropping sections frees their room and leaves a program that runs', () => {
  const { elf } = build('program', []);
  const stripped = editElf(elf, { drop: isDebugSection });
  expect(stripped.length).toBeLessThan(elf.bytes.length);
  expect(output('readelf', ['-S', save('stripped', stripped)])).not.toContain('.debug_');
  expect(run(join(folder, 'stripped')).status).toBe(42);
});

test('a linker relocates the addresses of added sections', () => {
  const { elf } = build('object.o', ['-c']);
  const twice = elf.symbols.find(({ name }) => name === 'twice');
  const bytes = new Uint8Array(new BigUint64Array([7n, BigInt(twice.value)]).buffer);
  const sections = [{ name: '.debug_addr', bytes, addressSites: [8] }];
  const linked = join(folder, 'linked');
  output('clang', [save('edited.o', replaceObjectDwarf(elf, sections, elf.section('.text'))), '-o', linked]);
  output('objcopy', ['--dump-section', `.debug_addr=${linked}.addr`, linked]);
  const address = /^twice t (\d+)/m.exec(output('llvm-nm', ['-P', '-t', 'd', linked]))[1];
  const table = readFileSync(`${linked}.addr`);
  expect([table.readBigUInt64LE(0), table.readBigUInt64LE(8)]).toEqual([7n, BigInt(address)]);
  expect(run(linked).status).toBe(42);
});

test.each([
  [['-c', '--target=i386-linux-gnu'], 'only 64-bit little-endian ELF'],
  [['-c', '--target=powerpc64le-linux-gnu'], 'ELF machine 21 is not supported'],
  [['-c', '-gz=zstd'], 'objcopy --decompress-debug-sections'],
])('a file built with %s is refused', (flags, message) => {
  expect(() => readDebugSections(build('refused.o', ['-fdebug-macro', ...flags]).elf)).toThrow(message);
});

test('damage is blamed on the artifact', () => {
  const { elf } = build('damaged.o', ['-c']);
  const random = seededRandom(4);
  let refused = 0;
  for (let round = 0; round < 3000; round++) {
    const bytes = new Uint8Array(elf.bytes).subarray(0, round % 50 ? undefined : random.below(elf.bytes.length));
    for (let i = 0; i < 6; i++) bytes[random.below(bytes.length)] = random.below(256);
    try {
      const damaged = new ElfFile(bytes);
      editElf(damaged, { drop: isDebugSection, add: asNew(readDebugSections(damaged)) });
    } catch (error) {
      if (!(error instanceof InputError && error.input === 'artifact')) throw error;
      refused++;
    }
  }
  expect(refused).toBeGreaterThan(300);
});
