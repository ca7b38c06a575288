import { copyFileSync, mkdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { commandFile, gdb, lldb, output, redwarf, run, tempFolder } from '../support/index.js';
import { attached, compileAhead, guestLine, host, link, linkOnly, OWN_CALL, runtime, saved } from './build.js';
import { debugged, instructionsOf, loadedBytes, positions, SEEN, SESSION, verifierErrors } from './judges.js';

const bank = await compileAhead();
const till = await compileAhead({ name: 'till' });

test.each([
  ['x86_64', ['-no-pie', '-gz']],
  ['aarch64', ['-pie']],
  ['riscv64', ['-Wl,--no-relax']],
])('an executable for %s, linked with %s', async (arch, flags) => {
  const built = await compileAhead({ arch });
  const before = link([built.bare], { arch, flags });
  const after = await attached(built, before);
  expect(loadedBytes(after, arch)).toBe(loadedBytes(before, arch));
  expect(verifierErrors(after)).toEqual([]);
  expect(await debugged(after, SESSION, arch)).toMatch(SEEN);
});

test("under redwarf debug, GDB takes nothing from the file of a program that lies among the guest's addresses", async () => {
  const program = await attached(bank, link([bank.bare], { flags: ['-no-pie'] }));
  const setting = (path) =>
    redwarf(['debug', '--batch', commandFile(['show trust-readonly-sections']), '--', path]).stdout;
  expect(setting(program)).toContain('is off');
  expect(setting('/bin/true')).toContain('is on');
});

test('two modules are attached one after the other, but neither twice', async () => {
  const program = await attached(
    bank,
    await attached(till, link([till.object, bank.object], { linker: 'lld', flags: ['-Wl,--gdb-index'] })),
  );
  expect(verifierErrors(program)).toEqual([]);
  const more = [
    'frame function run_bank',
    'delete',
    `break ${guestLine('notify')} if account->balance > 1000`,
    'continue',
    'print current',
  ];
  const text = await debugged(program, [...SESSION, ...more]);
  expect(text).toMatch(SEEN);
  expect(text).toMatch(RegExp(`${OWN_CALL}[^]*balance = 7020`));
  await expect(attached(till, program)).rejects.toThrow("already has a module's source-level DWARF");
});

test("the lines that a linker discarded do not mix with the artifact's others", async () => {
  const before = link([bank.object], { flags: ['-Wl,--gc-sections'] });
  const functions = bank.map.functions.filter(({ symbol }) => !symbol.includes('audit'));
  const after = await attached({ ...bank, map: { ...bank.map, functions } }, before);
  const lines = (path, addresses) =>
    gdb(
      addresses.map((address) => `info line *${address}`),
      [path],
    ).stdout.match(/^Line \d+/gm);
  const own = instructionsOf(after, ['run_bank', 'w2c_bank_settle']);
  expect(lines(after, own)).toEqual(lines(before, own));
  expect(await debugged(after, SESSION)).toMatch(SEEN);
});

test.each(['ld', 'lld'])('a library of %s whose variable the executable has copied', async (linker) => {
  const library = linkOnly([bank.bare, runtime('x86_64'), '-lm'], { linker, flags: ['-shared'], name: 'libbank.so' });
  const program = linkOnly([host('x86_64', ['-DCOPIES_INSTANCE', '-fno-pie']), library], { flags: ['-no-pie'] });
  expect(output('readelf', ['-rW', program])).toMatch(/R_X86_64_COPY .* bank_instance/);
  // Every value is then found through the symbol.
  const functions = bank.map.functions.map((code) => ({
    ...code,
    values: code.values.filter(({ context }) => !context),
  }));
  copyFileSync(await attached({ ...bank, map: { ...bank.map, functions } }, library), library);
  const text = await debugged(program, [...SESSION, 'frame function main', 'print deposits']);
  expect(text).toMatch(SEEN);
  expect(text).toContain('$3 = 1');
});

test('a stripped library is known by what it exports', async () => {
  const exported = saved('exported.o', '');
  output('objcopy', [...bank.map.functions.map(({ symbol }) => `--globalize-symbol=${symbol}`), bank.bare, exported]);
  const library = await attached(bank, linkOnly([exported], { flags: ['-shared', '-s'] }));
  const [, address] = /^(\w+) T w2c_bank_deposit$/m.exec(output('nm', ['-D', library]));
  expect(positions(library, [`0x${address}`])).toEqual([expect.stringMatching(/^deposit at guest.c:\d+$/)]);
  await expect(attached(bank, linkOnly([bank.bare], { flags: ['-shared', '-s'] }))).rejects.toThrow(
    'the stripped artifact has no symbol "w2c_bank_audit_0"',
  );
});

test.each(['sha1', 'none'])('--separate-debug, after --build-id=%s', (style) => {
  const [program, map] = [
    link([bank.bare], { flags: [`-Wl,--build-id=${style}`] }),
    saved('map.json', JSON.stringify(bank.map)),
  ];
  const idOf = (path) => /Build ID: (\w+)/.exec(output('readelf', ['-n', path]))?.[1];
  const [linkedId, debugFile] = [idOf(program), join(dirname(program), 'program.debug')];
  expect(
    redwarf(['attach', bank.wasm, program, '--map', map, '-o', program, '--separate-debug', debugFile]).status,
  ).toBe(0);
  expect(output('readelf', ['-SW', program])).not.toMatch(/\.debug_|\.symtab/);
  const id = idOf(debugFile);
  expect([id, id]).toEqual([idOf(program), linkedId ?? expect.stringMatching(/^\w{40}$/)]);
  expect(run(program).stdout).toBe('total 220\n');
  const session = [SESSION[0], 'run', ...SESSION.slice(1)];
  expect(gdb(session, [program]).stdout).toMatch(SEEN);

  const store = tempFolder();
  mkdirSync(join(store, '.build-id', id.slice(0, 2)), { recursive: true });
  renameSync(debugFile, join(store, '.build-id', id.slice(0, 2), `${id.slice(2)}.debug`));
  expect(gdb([`set debug-file-directory ${store}`, `file ${program}`, ...session]).stdout).toMatch(SEEN);
  const found = lldb([`settings set target.debug-file-search-paths ${store}`, `file ${program}`, 'b deposit']);
  expect(found.stdout).toMatch(/deposit \+ \d+ at guest.c/);
});
