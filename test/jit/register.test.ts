import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { jitLibrary } from '../../dist/src/jit/library.js';
import { registerImage } from '../../dist/src/jit/register.js';
import { withRunningNode } from '../support/attach.js';
import { compileNative, gdb, lldb, output, run, tempFolder } from '../support/index.js';

const NAMES = ['jit_first', 'jit_second', 'jit_third'];
const images = NAMES.map((name, index) =>
  compileNative('node/image.c', {
    flags: [`-DNAME=${name}`, '-fPIC'],
    linkFlags: ['-nostdlib', '-static', '-fuse-ld=lld', `-Wl,-e,${name},--image-base=0x${index + 1}000000000`],
  }),
);
const registrar = (scenario) => [join(import.meta.dirname, 'registrar.js'), scenario, ...images];

const DEBUGGERS = {
  gdb: { debug: gdb, list: ['echo ---\\n', 'info functions -q ^jit_[fst][a-z]*$'], attach: (pid) => `attach ${pid}` },
  lldb: {
    debug: lldb,
    list: ['script print("-" * 3)', 'image lookup -r -F ^jit_[fst][a-z]*$'],
    attach: (pid) => `process attach -p ${pid}`,
  },
};

const visible = (text) => NAMES.filter((name) => text.includes(name));

describe.each(Object.entries(DEBUGGERS))('%s', (_, { debug, list, attach }) => {
  test('sees each image from registration until it is unregistered', () => {
    const { stdout } = debug(
      ['run', ...list, 'continue', ...list, 'continue', ...list],
      [process.execPath, ...registrar('changes')],
    );
    expect(stdout.split(/^---$/m).slice(1).map(visible)).toEqual([NAMES, ['jit_first', 'jit_third'], []]);
  });

  test('sees every image when it attaches later', async () => {
    const { stdout } = await withRunningNode(registrar('wait'), (pid) => debug([attach(pid), ...list]));
    expect(visible(stdout)).toEqual(NAMES);
  });
});

test('10,000 rounds of 100 kB leave no entry and no pages', () => {
  const { entries, growth } = JSON.parse(output(process.execPath, registrar('rounds')));
  expect(entries).toBe(0);
  expect(growth).toBeLessThan(30 * 2 ** 20);
});

test('workers share one whole list, above the addresses of linear memory', () => {
  const entries = JSON.parse(output(process.execPath, registrar('workers')));
  expect(entries).toHaveLength(4);
  expect(Math.min(...entries)).toBeGreaterThan(2 ** 32);
});

test('bytes that are not ELF are refused', () => {
  expect(() => registerImage(Uint8Array.of(1, 2, 3, 4))).toThrow('only an ELF image');
});

test.each([
  ['x64', 'X86-64'],
  ['arm64', 'AArch64'],
  ['riscv64', 'RISC-V'],
])('readelf accepts the library for %s', (arch, machine) => {
  const path = join(tempFolder(), 'jit.so');
  writeFileSync(path, jitLibrary(arch, new Uint8Array(64)));
  const { stdout, stderr } = run('readelf', ['--all', '--wide', path]);
  expect(stderr).toBe('');
  expect(stdout).toContain(machine);
  expect(stdout).toMatch(/24 OBJECT +GLOBAL DEFAULT +6 __jit_debug_descriptor/);
});
