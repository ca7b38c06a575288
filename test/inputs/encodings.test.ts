// The forms that DWARF takes inside a module.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { fixture, output, root } from '../support/index.js';
import { buildShapes, buildTiny } from './build.js';
import { buildDwarf64 } from './dwarf64.js';
import { frames, printed, ROUTES, routes, script } from './routes.js';
import { translated } from './translated.js';
import { sectionsOf } from './wasm-file.js';

const TYPE_UNITS = ['-mllvm', '-generate-type-units'];

describe.each([
  ['type units of version 4', () => buildTiny(['-gdwarf-4', ...TYPE_UNITS]), '.debug_types contents'],
  ['type units of version 5', () => buildTiny(['-gdwarf-5', ...TYPE_UNITS]), 'DW_UT_type'],
  ['64-bit DWARF', () => buildDwarf64(fixture('inputs/tiny.cpp')), /format = DWARF64.*format: DWARF64/s],
])('%s', (_, build, evidence) => {
  const module = build();

  test('the input has them', () => {
    expect(output('llvm-dwarfdump', ['--debug-info', '--debug-types', '--debug-line', module])).toMatch(evidence);
    expect(output('llvm-dwarfdump', ['--verify', '--debug-info', '--debug-line', module])).toContain('No errors');
  });

  test.each(routes)('through %s', async (_, route) => {
    const commands = script('break sum; run; backtrace 2; print x; print next->next->kind; up; print from.bits');
    const text = await route(module, commands, ['--strict']);
    expect(frames(text).slice(0, 2)).toEqual(['geo::Point::sum tiny.cpp:10', 'walk tiny.cpp:19']);
    expect(printed(text)).toEqual(['5', 'geo::Point::Kind::far', '1']);
  });
});

test.each(['O0', 'O2'])('versions 2 to 5 say the same at -%s', (opt) => {
  const questions = script('info scope _start; info scope area; info line area.c:7; ptype/o struct rect');
  const [newest, ...older] = [5, 4, 3, 2].map((version) => translated(buildShapes([`-gdwarf-${version}`], { opt })));
  expect(newest.gdb(questions)).toMatch(/Symbol total is.*Line 7 of/s);
  for (const result of older) expect(result.gdb(questions)).toBe(newest.gdb(questions));
  for (const result of [newest, ...older]) expect(result.lost).toEqual({});
});

test.each([4, 5])('macros of version %i hold from their line to their #undef', (version) => {
  const result = translated(buildShapes([`-gdwarf-${version}`, '-fdebug-macro', '-DLEVEL=3']));
  const at = (line) => result.gdb([`list shapes.c:${line},${line}`, 'macro expand SCALED(LEVEL) GREETING']);
  expect(at(9)).toContain('expands to: ((3) * 4) "hello"');
  expect(at(13)).toContain('expands to: ((3) * 4) GREETING');
  expect(result.dwarfdump('--debug-macro')).toContain('DW_MACRO_undef_strp - lineno: 11 macro: GREETING');
});

describe('embedded source, of files that are gone', () => {
  const module = buildShapes(['-gdwarf-5', '-gembed-source'], { prefix: '/gone' });

  test.each(['gdb', 'lldb'])('debug shows it in %s', async (name) => {
    const text = await ROUTES.debug(module, ['b area.c:7', 'run'], ['--debugger', name]);
    expect(text).toMatch(/7\s+calls\+\+;/);
  });

  test('the output holds it', () => {
    expect(translated(module).dwarfdump('--debug-line')).toMatch(/source: .*calls\+\+;/);
  });
});

test.each([
  [['-gdwarf-4', '-gpubnames', '-gdwarf-aranges'], '.debug_pubnames'],
  [['-gdwarf-4', '-ggnu-pubnames'], '.debug_gnu_pubnames'],
  [['-gdwarf-5', '-gpubnames'], '.debug_names'],
])('the name index of %j is left out', (flags, section) => {
  const module = buildShapes(flags);
  expect(sectionsOf(readFileSync(module)).map(({ name }) => name)).toContain(section);
  const result = translated(module);
  expect(result.elf).toEqual(translated(buildShapes([flags[0]])).elf);
  expect(result.dwarfdump('--show-section-sizes')).not.toMatch(/names/);
});

describe('sources that have moved from a Windows machine', () => {
  const module = buildShapes(['-fdebug-macro'], { prefix: 'C:\\Users\\Me\\app' });

  test.each(routes)('through %s', async (_, route) => {
    const flags = ['--prefix-map', 'D:\\other=/nowhere', '--prefix-map', `c:\\users\\me\\app=${root}`];
    const text = await route(module, script('break area.c:7; run; info macro SIDES'), flags);
    expect(text).toContain(`at ${fixture('inputs/area.c')}:7\n7\t  calls++;`);
    expect(text).toContain(`Defined at ${fixture('inputs/shapes.h')}:1`);
  });
});
