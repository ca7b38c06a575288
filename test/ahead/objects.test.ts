import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { attach } from '../../dist/src/attach.js';
import { gdb, lldb, output, run } from '../support/index.js';
import {
  attached,
  binutil,
  compileAhead,
  guestLine,
  HOST_CALL,
  link,
  linkOnly,
  OWN_CALL,
  runtime,
  saved,
} from './build.js';
import {
  debugged,
  functionsOf,
  instructionsOf,
  loadedBytes,
  positions,
  SEEN,
  SESSION,
  unwindRules,
  verifierErrors,
} from './judges.js';

const LINKERS = ['ld', 'lld'];
const COLLECT = '-Wl,--gc-sections';
const LIVE = ['w2c_bank_settle_0', 'w2c_bank_deposit'];
const bank = await compileAhead({ guestFlags: ['-fdebug-macro'] });
const till = await compileAhead({ name: 'till' });
const objects = [await attached(till, till.bare), await attached(bank, bank.bare)];

describe.each(LINKERS)('two modules, linked by %s with --gc-sections', (linker) => {
  const program = link(objects, { linker, flags: [COLLECT, '-pie'] });

  test('the program loads what it would without us, and its DWARF is sound', () => {
    expect(loadedBytes(program)).toBe(loadedBytes(link([till.bare, bank.bare], { linker, flags: [COLLECT, '-pie'] })));
    expect([...functionsOf(program).keys()].filter((name) => name.includes('audit'))).toEqual([]);
    expect(verifierErrors(program)).toEqual([]);
  });

  test('a collected function covers no address', () => {
    const dump = output('llvm-dwarfdump', ['--debug-info', '--debug-line', '--debug-frame', program]);
    expect(dump).toContain('"audit"');
    expect(
      dump.match(/\[0x0{16}, 0x0{8}0*[1-9a-f].*|low_pc\t\(0x0{16}\)\n.*high_pc\t\(0x0*[1-9a-f].*| pc=0{8}.*/g),
    ).toBeNull();
    // It would have covered all of these.
    const others = instructionsOf(program, ['main', 'run_bank', '_start']);
    expect(Math.max(...others)).toBeLessThan(bank.map.functions[0].size);
    for (const symbolizer of ['addr2line', 'llvm-addr2line'])
      expect(positions(program, ['0x10', ...others], symbolizer).filter((text) => /guest|audit/.test(text))).toEqual(
        [],
      );
  });

  test.each(['-pie', '-no-pie'])("GDB shows each module's source and variables, with %s", async (kind) => {
    const more = [
      'print START',
      'delete',
      `break ${guestLine('notify')} if account->balance > 1000`,
      'continue',
      'print current',
    ];
    const text = await debugged(link(objects, { linker, flags: [COLLECT, kind] }), [...SESSION, ...more]);
    expect(text).toMatch(SEEN);
    expect(text).toMatch(/\$3 = 100\n[\s\S]*\$4 = .*balance = 7020/);
  });

  test('so does LLDB', () => {
    const { stdout } = lldb([`b ${guestLine('deposit')}`, 'run', 'continue', 'bt', 'v *account'], [program]);
    expect(stdout).toMatch(
      RegExp(`deposit\\(.*amount=20\\) at ${guestLine('deposit')}.*\n.*settle\\(rounds=3\\) at ${guestLine('call')}`),
    );
    expect(stdout).toContain(HOST_CALL);
    expect(stdout).toContain('balance = 120');
  });

  test('so does a core dump', () => {
    const core = join(dirname(program), 'core');
    gdb(['run', `generate-core-file ${core}`], [program, 'abort']);
    const { stdout } = gdb([`core-file ${core}`, 'backtrace', 'frame function deposit', 'print *account'], [program]);
    expect(stdout).toMatch(RegExp(`deposit \\(.*amount=20\\) at \\S+${guestLine('notify')}\n.* settle \\(rounds=3\\)`));
    expect(stdout).toContain('balance = 160');
  });
});

test("a global that is found through a frame's context is right in every function", async () => {
  const { context, ...byFrame } = bank.map;
  const stops = [`${guestLine('deposit')}`, 'run', 'continue'];
  const own = link([await attached({ ...bank, map: byFrame }, bank.bare)], { flags: [COLLECT] });
  const seen = gdb(
    [`break ${stops[0]}`, ...stops.slice(1), 'p deposits', 'up', 'p deposits', 'frame function main', 'p deposits'],
    [own],
  );
  expect(seen.stdout.match(/(?<=^\$\d = ).*/gm)).toEqual(['1', '1', '<optimized out>']);
  // With the document's context too, one entry covers the host's code.
  const both = link([objects[1]], { flags: [COLLECT] });
  const { stdout } = lldb([`b ${stops[0]}`, ...stops.slice(1), 'p deposits', 'up', 'p deposits'], [both]);
  expect(stdout.match(/(?<=^\(int\) ).*/gm)).toEqual(['1', '1']);
  expect(gdb([`break ${stops[0]}`, ...stops.slice(1), 'frame function main', 'p deposits'], [both]).stdout).toContain(
    '$1 = 1',
  );
});

describe.each(['x86_64', 'aarch64', 'riscv64'])('on %s', async (arch) => {
  const built = arch === 'x86_64' ? bank : await compileAhead({ arch });
  const object = await attached(built, built.bare);

  test.each(LINKERS)(
    "after %s, each instruction has the lines and rules that the compiler's own tables give",
    async (linker) => {
      const options = { arch, linker, flags: [COLLECT] };
      const [ours, theirs] = [link([object], options), link([built.object], options)];
      expect(verifierErrors(ours)).toEqual([]);
      const shrinks =
        functionsOf(ours).get(LIVE[1])[1] < built.map.functions.find(({ symbol }) => symbol === LIVE[1]).size;
      expect(shrinks).toBe(arch === 'riscv64');

      // The wasm2c adapter reads the C compiler's DWARF, which the linker has kept in step with the code.
      const { artifact } = await attach(readFileSync(built.wasm), readFileSync(theirs));
      const [here, there] = [ours, theirs].map((path) => instructionsOf(path, LIVE));
      const lines = (path, addresses) => positions(path, addresses, binutil(arch, 'addr2line'));
      const found = lines(ours, here);
      expect(found).toEqual(lines(saved('derived', artifact), there));
      expect(found).toContainEqual(expect.stringMatching(`^doubled at ${guestLine('inlined')} .inlined by. deposit`));
      const rules = unwindRules(ours, here);
      expect(rules).toEqual(unwindRules(theirs, there));
      expect(rules).not.toContain(undefined);
    },
  );

  test('GDB shows the guest, beside the DWARF of the object', async () => {
    expect(
      await debugged(link([await attached(built, built.object)], { arch, flags: [COLLECT] }), [...SESSION], arch),
    ).toMatch(SEEN);
  });
});

describe("an object's own DWARF and unwind tables", () => {
  test.each([
    ['gcc', ['-g3']],
    ['gcc', ['-gdwarf-4', '-gz', '-fdebug-types-section', '-fno-function-sections']],
    ['clang', ['-gpubnames', '-gz']],
    ['clang', ['-gdwarf-4', '-fno-function-sections']],
    ['riscv64-linux-gnu-gcc', ['-fno-function-sections']],
  ])('stay whole with %s %s', async (cc, flags) => {
    const arch = cc.startsWith('riscv64') ? 'riscv64' : 'x86_64';
    const built = await compileAhead({ arch, cc, flags });
    const object = await attached(built, built.object);
    const options = { arch, linker: cc === 'clang' ? 'lld' : 'ld' };
    const [before, after] = [built.object, object].map((path) => link([path], options));
    expect(verifierErrors(after)).toEqual([]);
    expect(loadedBytes(after, arch)).toBe(loadedBytes(before, arch));
    expect(output('readelf', ['-SW', object])).not.toContain('.debug_frame');

    const own = instructionsOf(after, ['run_bank', 'wasm2c_bank_instantiate', 'w2c_bank_settle', 'i32_load', 'main']);
    expect(positions(after, own, 'llvm-addr2line')).toEqual(positions(before, own, 'llvm-addr2line'));
    const text = await debugged(after, [...SESSION, 'frame function run_bank', 'print asked'], arch);
    expect(text).toMatch(SEEN);
    expect(text).toMatch(RegExp(`${OWN_CALL}\n.*\n\\$3 = 300`));
  });

  test('a second attach is refused', async () => {
    await expect(attached(bank, objects[1])).rejects.toThrow("already has a module's source-level DWARF");
  });
});

test('an object survives a partial link, and goes into a shared library', async () => {
  const partial = linkOnly(objects, { flags: ['-r', '-Wl,--unique=.debug_frame'], name: 'both.o' });
  const library = linkOnly([partial, runtime('x86_64')], { flags: ['-shared'], name: 'libboth.so' });
  expect(verifierErrors(library)).toEqual([]);
  expect(
    output('llvm-dwarfdump', ['--debug-frame', link([partial], { flags: [COLLECT] })])
      .split('.eh_frame')[0]
      .match(/ FDE /g),
  ).toHaveLength(4);
  const program = link([library]);
  expect(run(program).stdout).toBe('total 7240\n');
  expect(await debugged(program, SESSION)).toMatch(SEEN);
});
