import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { dump, formatDump, InputError, lookup, transform } from '../../dist/src/index.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { cliPath, fixture, output, redwarf, run, seededRandom, tempFolder } from '../support/index.js';
import { baselineMap } from '../support/maps.js';
import { entriesByLlvm, ourEntries } from './llvm-dump.js';
import { componentOf, freestanding, saved } from './modules.js';

const path = freestanding('inspect/shapes.cpp');
const bytes = readFileSync(path);
const trap = readFileSync(freestanding('inspect/trap.c'));
const stableText = (file, options) => formatDump(dump(readFileSync(file), { ...options, stable: true }));
const nameOf = ({ attributes }) => attributes.find(({ name }) => name === 'DW_AT_name')?.value.replaceAll('"', '');
const entriesOf = ({ units }) => units.flatMap(({ entries }) => entries);

describe('--stable', () => {
  test('is the same for DWARF 4 and 5, whose forms, lists and tables all differ', () => {
    const [old, modern] = ['-gdwarf-4', '-gdwarf-5'].map((version) =>
      freestanding('inspect/trap.c', { opt: 'O2', flags: [version, '-gstrict-dwarf', '-Xclang', '-gno-column-info'] }),
    );
    // Only DWARF 5 describes call sites.
    const options = { name: 'average' };
    expect(stableText(modern, options)).toContain('DW_OP_WASM_location');
    expect(stableText(modern, options)).toBe(stableText(old, options));
    expect(formatDump(dump(readFileSync(modern), options))).not.toBe(formatDump(dump(readFileSync(old), options)));
  });

  test('a new function and type at the top of a file only add lines', () => {
    const source = join(tempFolder(), 'shapes.cpp');
    const build = (firstLine) => {
      writeFileSync(source, `${firstLine}\n${readFileSync(fixture('inspect/shapes.cpp'))}`);
      const built = freestanding(source);
      return saved('dump.txt', Buffer.from(stableText(built)));
    };
    const { stdout } = run('diff', [build(''), build('int first(struct Extra *extra) { return extra != nullptr; }')]);
    expect(stdout).toContain('DW_AT_type pointer_type -> structure_type Extra');
    expect(stdout.match(/^< .*/gm)).toEqual([expect.stringMatching(/^< module 0.* functions/)]);
  });

  test('names the targets of references by what they are', () => {
    const text = stableText(path);
    for (const reference of [
      'DW_AT_type array_type {4} -> structure_type geometry::Point',
      'DW_AT_type structure_type {limit, floor}',
      'DW_AT_type pointer_type -> subroutine_type {base_type int} -> base_type int',
      'DW_AT_specification subprogram geometry::Point::scaled',
      'DW_AT_specification subprogram geometry::Point::scaled #2',
      'DW_TAG_subprogram #2',
      'DW_AT_const_value 18446744073709551614',
      'DW_AT_const_value -9223372036854775807',
    ]) {
      expect(text).toContain(`${reference}\n`);
    }
    expect(text).not.toMatch(/DW_FORM|stmt_list|<0x/);
  });
});

describe('filters', () => {
  test('by section', () => {
    expect(Object.keys(dump(bytes, { sections: ['lines'] }))).toEqual([
      'format',
      'modules',
      'module',
      'stable',
      'lines',
      'damage',
    ]);
  });

  test.each(['measure', '_Z7measurePKN8geometry5PointEPFiiE'])('by the name %s: its entries and its lines', (name) => {
    const found = dump(bytes, { name });
    expect(entriesOf(found).slice(1).map(nameOf)).toEqual(['measure', 'point', 'weigh']);
    expect(new Set(found.lines[0].rows.map(({ line }) => line))).toEqual(new Set([21, 22]));
    expect(found.symbols).toHaveLength(1);
  });

  test('by a qualified name: each overload, under the outline of its scopes', () => {
    const names = entriesOf(dump(bytes, { name: 'Point::scaled' })).flatMap((entry) => nameOf(entry) ?? []);
    expect(names.slice(1, 5)).toEqual(['geometry', 'Point', 'scaled', 'scaled']);
    expect(dump(bytes, { name: 'oint::scaled' }).units).toEqual([]);
  });

  test('by address: the scopes that hold it, their variables and its row', () => {
    const { rows } = dump(trap).lines[0];
    const row = rows.find(({ line }) => line === 13);
    const found = dump(trap, { address: Number(row.address) + 1 });
    expect(entriesOf(found).slice(1).map(nameOf)).toEqual(['summarize', 'count', 'sum', undefined, 'i']);
    expect(found.lines[0].rows).toEqual([row]);
  });
});

describe('containers', () => {
  test('a component lists its core modules, and one can be chosen', () => {
    const component = saved('two.wasm', componentOf(trap, bytes));
    const listed = redwarf(['dump', component]);
    expect(listed.stdout).toMatch(/^component with 2 core modules\n {2}module 0.*DWARF.*\n {2}module 1.*DWARF.*\n$/);
    expect(listed.stderr).toContain('--module N');
    expect(JSON.parse(redwarf(['dump', component, '--module', '1', '--json']).stdout).units).toEqual(dump(bytes).units);
    expect(redwarf(['dump', component, '--module', '2']).stderr).toContain('two.wasm: there is no core module 2');
  });

  test('split DWARF is shown with its module', () => {
    const split = freestanding('inspect/trap.c', { flags: ['-gsplit-dwarf'] });
    const variable = (file) => redwarf(['dump', file, '--stable', '--name', 'sum', '--section', 'info']).stdout;
    expect(variable(split)).toContain('DW_AT_location DW_OP_fbreg');
    expect(variable(join(dirname(split), 'trap.dwo'))).toContain('DW_AT_location DW_OP_fbreg');
  });

  test('an object file is relocated as llvm-dwarfdump does it', () => {
    const object = join(tempFolder(), 'trap.o');
    output('clang', ['-g', '-O1', '-c', fixture('inspect/trap.c'), '-o', object]);
    const names = (lines) => lines.filter((line) => /^DW_AT_(name|low_pc)/.test(line));
    expect(names(ourEntries(dump(readFileSync(object))))).toEqual(names(entriesByLlvm(object)));
  });

  test('frames of a linked ELF file have register names', () => {
    const program = join(tempFolder(), 'frames');
    output('gcc', ['-nostdlib', '-static', fixture('inspect/frames.s'), '-o', program]);
    const text = formatDump(dump(readFileSync(program), { sections: ['frames'] }));
    expect(text).toContain('cfa=rbp+16 rbx=rax r12=[cfa+8] r13=same r14=cfa-24 rip=[cfa-8]\n');
    expect(text).toContain('cfa=(DW_OP_breg7 rsp+8) rbp=[cfa-16] r15=[DW_OP_breg7 rsp+16] rip=undefined\n');
  });
});

describe('the command', () => {
  test('prints what the library gives, as text and as JSON, from a file or standard input', () => {
    expect(redwarf(['dump', path]).stdout).toBe(formatDump(dump(bytes)));
    const args = ['dump', '-', '--json', '--stable', '--section', 'info', '--section', 'symbols'];
    const expected = dump(bytes, { stable: true, sections: ['info', 'symbols'] });
    expect(JSON.parse(redwarf(args, { input: bytes }).stdout)).toEqual(expected);
  });

  test('ends quietly when its reader has seen enough', () => {
    const large = freestanding('inspect/shapes.cpp', {
      target: 'wasm32-wasi',
      flags: ['-include', 'vector', '-fno-eliminate-unused-debug-types'],
    });
    const piped = run('bash', [
      '-o',
      'pipefail',
      '-c',
      '"$@" | head -n 1',
      '-',
      process.execPath,
      cliPath,
      'dump',
      large,
    ]);
    expect(piped).toMatchObject({ status: 0, stderr: '', stdout: expect.stringMatching(/^module 0.*\n$/) });
  });

  test('refuses a file of another kind', () => {
    const stderr = expect.stringMatching(/trap\.c: neither a WebAssembly file nor an ELF file\n$/);
    expect(redwarf(['dump', fixture('inspect/trap.c')])).toMatchObject({ status: 1, stdout: '', stderr });
  });
});

describe('damage', () => {
  const { sections, bodies } = new WasmModule(bytes);
  const debugSections = sections.filter(({ name }) => name.startsWith('.debug_'));

  test('a bad string offset costs one attribute, and fails --strict with no output', () => {
    const damaged = Buffer.from(bytes);
    const producerOffset =
      debugSections.find(({ name }) => name === '.debug_info').start + entriesOf(dump(bytes))[0].offset + 1;
    damaged.writeUInt32LE(0xabcdef, producerOffset);
    const found = dump(damaged);
    expect(found.damage).toEqual(['.debug_str at 0xabcdef: the data ends too early']);
    expect(entriesOf(found)[0].attributes[0].value).toBe('(damaged)');
    expect(entriesOf(found).slice(1)).toEqual(entriesOf(dump(bytes)).slice(1));
    expect(redwarf(['dump', saved('damaged.wasm', damaged), '--strict'])).toMatchObject({ status: 1, stdout: '' });
  });

  test('control characters in names stay out of the text', () => {
    const edited = Buffer.from(bytes.toString('latin1').replaceAll('measure', 'me\x1b\nure'), 'latin1');
    expect(formatDump(dump(edited))).toContain('me\\x1b\\x0aure');
    expect(formatDump(dump(edited))).not.toContain('\x1b');
  });

  test('a mutated ELF file is dumped or refused, and nothing else', () => {
    const random = seededRandom(2);
    const { elf } = transform(trap, baselineMap(trap));
    const outcomes = new Set();
    for (let round = 0; round < 1000; round++) {
      const mutant = elf.slice();
      for (let left = random.between(1, 4); left > 0; left--) mutant[random.below(elf.length)] = random.below(256);
      try {
        outcomes.add(
          formatDump(dump(mutant, { stable: random.chance(0.5) })).includes('\ndamage\n') ? 'damaged' : 'read',
        );
      } catch (error) {
        outcomes.add(error instanceof InputError ? 'refused' : error.stack);
      }
    }
    expect([...outcomes].sort()).toEqual(['damaged', 'read', 'refused']);
  });

  test('no mutation of the debug sections makes dump or lookup throw', () => {
    const random = seededRandom(1);
    const map = baselineMap(bytes);
    let damaged = 0;
    for (let round = 0; round < 1000; round++) {
      const mutant = Buffer.from(bytes);
      const { start, end } = random.pick(debugSections);
      for (let left = random.between(1, 4); left > 0; left--)
        mutant[random.between(start, end - 1)] = random.below(256);
      const options = { stable: random.chance(0.5), name: random.pick([undefined, 'Point::scaled']) };
      damaged += Math.sign(dump(mutant, options).damage.length);
      lookup(mutant, [random.pick(bodies).end - 1], { variables: true, map });
    }
    expect(damaged).toBeGreaterThan(100);
  });
});
