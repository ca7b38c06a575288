// Faults that users of other Wasm debuggers have met.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { assemble } from '../../dist/src/wasm/wabt.js';
import { symbolize } from '../core/symbolizer.js';
import { cached, output } from '../support/index.js';
import { CODE_ADDRESS, identityMap } from '../support/maps.js';
import { buildAlone, buildShapes, laidOut } from './build.js';
import { entry, littleEndian, to, unitOf } from './hand-built.js';
import { frames, printed, ROUTES, script, transformRoute } from './routes.js';
import { translated } from './translated.js';
import { sectionsOf, wasmFile, withSections } from './wasm-file.js';

const reports = buildAlone(['reports.cpp']);
const inlined = buildAlone(['inlined.c'], [], { opt: 'O2' });

describe('references, methods, values of structs, statics, and a memory that grows', () => {
  const stops = [27, 10, 33, 42].map((line) => `b reports.cpp:${line}`);

  test.each(['attach', 'debug'])('in GDB, through %s', async (route) => {
    const commands = script(`run; print second.next->value; info args; continue; print count; continue
      print text.length; print node.next->value; print sum; print calls; print wide
      print/x (unsigned long long) wide; continue; print *list->next; up 2; print global`);
    const text = await ROUTES[route](reports, [...stops, ...commands]);
    const expected = ['2', '17', '4', '2', '{low = 4, high = 6}', '6', 'HUGE_VALUE', '0xfedcba9876543210'];
    expect(printed(text)).toEqual([...expected, '{value = 2, next = 0x0}', '17']);
    expect(text).not.toMatch(/^(first|unused) = /m);
  });

  test('in LLDB', async () => {
    const commands = script(`run; p second.value; continue; p count; continue; p text.length; p sum.high; p calls
      p wide; continue; p list->next->value`);
    const text = await ROUTES.debug(reports, [...stops, ...commands], ['--debugger', 'lldb']);
    const values = Array.from(text.matchAll(/^\(lldb\) p .*\n\(.*\) +(.*)$/gm), ([, value]) => value);
    expect(values).toEqual(['1', '17', '4', '6', '6', 'HUGE_VALUE', '2']);
  });
});

test("where the map has gaps in a frame base's local, a variable is right or optimized out", async () => {
  const commands = ['break reports.cpp:39', 'run', ...Array(50).fill(['stepi 3', 'print total']).flat()];
  const withGaps = ({ size, values }) =>
    values.flatMap(({ from = 0, to = size, ...value }) => {
      const starts = Array.from({ length: Math.ceil(size / 32) }, (_, i) => 32 * i);
      const parts = starts.map((start) => ({ ...value, from: Math.max(from, start), to: Math.min(to, start + 16) }));
      return 'local' in value ? parts.filter((part) => part.from < part.to) : { ...value, from, to };
    });
  const whole = printed(await ROUTES.transform(reports, commands));
  const edit = (map) => ({ ...map, functions: map.functions.map((each) => ({ ...each, values: withGaps(each) })) });
  const broken = printed(await transformRoute(edit)(reports, commands));
  expect(new Set(whole)).toEqual(new Set(['0', '1']));
  expect(new Set(broken.map((value, i) => (value === whole[i] ? 'right' : value)))).toEqual(
    new Set(['right', '<optimized out>']),
  );
});

describe('a trap under three inlined calls, beside dead code', () => {
  const optimized = (...flags) =>
    cached('optimized.wasm', [readFileSync(inlined), flags], (path) =>
      output('wasm-opt', ['-g', ...flags, inlined, '-o', path]),
    );

  test.each([
    ['as linked', () => inlined],
    ['after wasm-opt -O3', () => optimized('-O3')],
    ['after Asyncify', () => optimized('--asyncify', '-O1')],
  ])('%s', async (_, build) => {
    // As in the native build, GDB hides inlined frames at their first byte until `step` enters them.
    const text = await ROUTES.debug(build(), script('run; step; step; step; backtrace 4'));
    expect(frames(text)).toEqual(['c inlined.c:5', 'b inlined.c:7', 'a inlined.c:8', '_start inlined.c:18']);
    expect(translated(build()).dwarfdump('--verify')).toContain('No errors');
  });
});

test("every native byte has a line, the last return's too", () => {
  const map = identityMap(readFileSync(reports));
  for (const each of map.functions) Object.assign(each, { address: each.address * 2, size: each.size + 9 });
  const elf = laidOut({ 'out.elf': translated(reports, { map }).elf });
  const ends = map.functions.flatMap(({ address, size }) => [address, address + size - 1]);
  for (const [{ position }] of symbolize(elf, ends)) expect(position).toMatch(/reports.cpp:[1-9]/);
});

test('sections before the code, and empty debug sections, change nothing', () => {
  const bytes = readFileSync(reports);
  const padded = wasmFile([{ name: 'padding', data: Buffer.alloc(1000) }, ...sectionsOf(bytes)]);
  const empty = Object.fromEntries(['types', 'addr', 'loclists', 'names'].map((name) => [`.debug_${name}`, []]));
  expect(translated(withSections(padded, empty), { strict: true }).elf).toEqual(translated(bytes).elf);
  const hollow = sectionsOf(bytes).map((each) => (each.name.startsWith('.debug_') ? { ...each, data: [] } : each));
  expect(translated(wasmFile(hollow), { strict: true }).gdb(['break walk'])).toMatch(/^Breakpoint 1 at/);
});

describe('a rewriter has put', () => {
  const module = readFileSync(buildShapes(['-gdwarf-4'], { opt: 'O2' }));
  const patched = (section, change) => {
    const sections = sectionsOf(Buffer.from(module));
    change(sections.find(({ name }) => name === section).data);
    return translated(wasmFile(sections));
  };
  const questions = script('info scope area; info line area.c:7');
  const sound = translated(module).gdb(questions);

  test('-1 in a location list, and the other unit is whole', () => {
    const result = patched('.debug_loc', (data) => data.fill(0xff, 0, 8));
    expect(sound).toMatch(/Symbol result.*Line 7 of/s);
    expect(result.gdb(questions)).toBe(sound);
    expect(result.dwarfdump('--verify')).toContain('No errors');
  });

  test("0 as a sequence's address, and its rows land on no other code", () => {
    const result = patched('.debug_line', (data) => data.writeUInt32LE(0, data.indexOf(Buffer.of(0, 5, 2)) + 3));
    expect(result.gdb(questions)).toBe(sound);
    expect(result.gdb([`info line *${CODE_ADDRESS + 40}`])).toMatch(/^No line number information/);
  });

  test.each([0, 99])('file %i in the rows of DWARF 4, and they name no other file', (index) => {
    const setFile = (data) => data.set([4, index, 4, index, 1, 1, 1], data.indexOf(Buffer.of(0, 5, 2)) + 7);
    const result = patched('.debug_line', setFile);
    expect(result.gdb(questions)).toBe(sound);
    expect(result.dwarfdump('--verify')).toContain('No errors');
  });
});

test('a unit with every form and a vendor attribute', async () => {
  const forms = (table) => Object.entries(table).map(([form, bytes]) => [form, [form, bytes]]);
  const seven = (size) => [...littleEndian(7, size)];
  const values = forms({
    ...{ data1: seven(1), data2: seven(2), data4: seven(4), data8: seven(8), udata: [7], sdata: [7] },
    ...{ implicit_const: [7], indirect: [0x0b, 7], block: [4, ...seven(4)], block1: [4, ...seven(4)] },
    ...{ block2: [4, 0, ...seven(4)], block4: [4, 0, 0, 0, ...seven(4)] },
  });
  const types = forms({ ref1: 'int', ref2: 'int', ref4: 'int', ref8: 'int', ref_addr: 'int', ref_udata: [22] });
  const names = forms({
    ...{ strp: littleEndian(0, 4), line_strp: littleEndian(0, 4), strx: [0], strx1: [1], strx2: [2, 0] },
    ...{ strx3: [3, 0, 0], strx4: [4, 0, 0, 0] },
  });
  const others = forms({ flag: [1], flag_present: [], sec_offset: seven(4), ref_sup4: seven(4), strp_sup: seven(4) });
  const variable = (name, more) => entry('variable', { name, type: to('int'), const_value: 7, ...more });
  const unit = unitOf([
    entry('base_type', { label: 'int', name: 'int', byte_size: 4, encoding: 5 }),
    entry('base_type', { label: 'wide', name: '__int128', byte_size: 16, encoding: 5 }),
    ...values.map(([name, value]) => variable(name, { const_value: value })),
    ...types.map(([name, type]) => variable(name, { type })),
    ...names.map(([, name]) => variable(name)),
    ...others.map(([name, value]) => variable(name, { 15036: value })),
    variable('data16', { type: to('wide'), const_value: ['data16', [...seven(8), ...Array(8).fill(0)]] }),
    entry('subprogram', { name: 'work', low_pc: ['addrx1', [0]], high_pc: ['udata', [3]] }),
  ]);
  const module = withSections(await assemble('(module (func nop))'), {
    ...unit,
    '.debug_str': Buffer.from('strp\0strx\0strx1\0strx2\0strx3\0strx4\0'),
    '.debug_line_str': Buffer.from('line_strp\0'),
    '.debug_str_offsets': Buffer.concat([5, 10, 16, 22, 28].map((offset) => littleEndian(offset, 4))),
    '.debug_addr': littleEndian(2, 4),
  });
  const result = translated(module);
  const all = [...values, ...types, ...names, ...others, ['data16']].map(([name]) => name);
  const text = result.gdb([...all.map((name) => `print ${name}`), 'info address work']);
  expect(printed(text)).toEqual(all.map(() => '7'));
  expect(text).toContain('"work" is a function at address 0x100002');
  expect(result.lost).toEqual({ 'unsupported-attribute': expect.any(Array) });
});
