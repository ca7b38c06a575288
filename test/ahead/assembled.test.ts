// Artifacts from a few lines of assembly: the unusual ones, and those that do not fit their maps.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import Ajv from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { attach } from '../../dist/src/attach.js';
import { check, InputError, packOffsets, transform } from '../../dist/src/index.js';
import { assemble } from '../../dist/src/wasm/wabt.js';
import { NAMES } from '../../dist/transform/pointers/protocol.js';
import schema from '../../schema/offset-map.schema.json';
import { codeBlocks } from '../support/docs.js';
import { cliPath, gdb, output, redwarf, run, seededRandom, tempFolder } from '../support/index.js';
import { attached, binutil, linkOnly, saved } from './build.js';
import { functionsOf, instructionsOf, positions, unwindRules, verifierErrors } from './judges.js';

const text = '(module\n(memory 1)\n(func $add (param i32 i32) (result i32)\nlocal.get 0\nlocal.get 1\ni32.add))\n';
const module = await assemble(text);
const wasm = saved('guest.wasm', module);
const listing = { path: 'guest.wat', text };
const example = JSON.parse(codeBlocks('docs/attach.md', 'json')[0]);
const matchesSchema = new Ajv({ strict: false }).compile(schema);

const routine = (name, body = 'leal (%rdi,%rsi), %eax\nret') =>
  `.type ${name}, @function\n${name}:\n${body}\n.size ${name}, . - ${name}\n`;
const ADD = `.globl guest_add\n${routine('guest_add')}`;
const MEMORY = '.comm guest_memory, 65536\n.section .note.GNU-stack\n';
const MAIN = saved('host.c', 'int guest_add(int, int);\nint main(void) { return guest_add(2, 3); }\n');

function object(source, { arch = 'x86_64', flags = [], cc = binutil(arch, 'gcc') } = {}) {
  const path = join(tempFolder(), 'guest.o');
  output(cc, ['-c', ...flags, saved('guest.s', source), '-o', path]);
  return path;
}
const FRAME = [{ from: 0, cfa: { register: 'rsp', offset: 8 } }];
const mapWith = (code, rest = {}) => ({
  ...example,
  functions: [
    {
      ...example.functions[0],
      offsets: [
        [0, 3],
        [3, 7],
      ],
      ...code,
    },
  ],
  ...rest,
});
const withDwarf = (map, artifact) => attached({ wasm, map }, artifact, { listing });
const linesOf = (program, name = 'guest_add', symbolizer) =>
  positions(program, instructionsOf(program, [name]), symbolizer);
const ADD_LINES = ['add at guest.wat:4', 'add at guest.wat:6'];

test("the manual's example", () => {
  const cwd = tempFolder();
  const files = {
    'guest.wasm': module,
    'guest.o': readFileSync(object(ADD + MEMORY)),
    'map.json': JSON.stringify(example),
    'host.c': readFileSync(MAIN),
  };
  for (const [name, data] of Object.entries(files)) writeFileSync(join(cwd, name), data);
  writeFileSync(join(cwd, 'redwarf'), `#!/bin/sh\nexec "${process.execPath}" "${cliPath}" "$@"\n`, { mode: 0o755 });
  output('sh', ['-ec', codeBlocks('docs/attach.md', 'sh')[1]], {
    cwd,
    env: { PATH: cwd + delimiter + process.env.PATH },
  });
  expect(run(join(cwd, 'host')).status).toBe(5);
  expect(gdb(['break add', 'run', 'backtrace'], [join(cwd, 'host')]).stdout).toMatch(
    /#0 .*add \(.*\.wat:\d+\n#1 .* main/,
  );
});

test('code is named by an address, or inside a symbol; stubs and cold parts have symbols; offsets may be packed', async () => {
  const blob = object(
    `.globl guest_add\n${routine('blob', 'nop\nguest_add:\nleal (%rdi,%rsi), %eax\nret')}${routine('cold', 'ud2')}${routine('enter', 'ret')}${MEMORY}`,
  );
  const inside = { symbol: 'blob', offset: 1 };
  const cold = { index: 0, symbol: 'cold', size: 2, offsets: [[0, 5]] };
  for (const [code, partOf] of [
    [
      {
        ...inside,
        offsets: packOffsets([
          [0, 3],
          [3, 7],
        ]),
      },
      inside,
    ],
    [{ symbol: undefined, address: 1 }, 1],
  ]) {
    const map = mapWith(code, { stubs: [{ symbol: 'enter', size: 1, frame: FRAME }] });
    map.functions.push({ ...cold, partOf });
    expect(matchesSchema(JSON.parse(JSON.stringify(map)))).toBe(true);
    const program = linkOnly([MAIN, await withDwarf(map, blob)]);
    expect([...linesOf(program), ...linesOf(program, 'cold')]).toEqual([...ADD_LINES, 'add at guest.wat:5']);
    expect(unwindRules(program, instructionsOf(program, ['enter']))).toEqual(['CFA=RSP+8,RIP=[CFA-8]']);
    expect(verifierErrors(program)).toEqual([]);
  }
});

test.each([
  ['gcc', '-gdwarf-5'],
  ['gcc', '-gdwarf-3'],
  ['clang', '-gdwarf-5'],
])("the lines that %s %s gives to assembly stay, but for the guest's code", async (cc, flag) => {
  const own = object(routine('before') + ADD + routine('after') + MEMORY, { cc, flags: [flag] });
  const map = mapWith({}, { stubs: [{ symbol: 'after', size: 4 }] });
  const original = linkOnly([MAIN, own]);
  for (const program of [linkOnly([MAIN, await withDwarf(map, own)]), await withDwarf(map, original)]) {
    expect(verifierErrors(program)).toEqual([]);
    expect(linesOf(program)).toEqual(ADD_LINES);
    expect(linesOf(program, 'before,after')).toEqual(linesOf(original, 'before,after'));
  }
});

test.each(['gcc', 'clang'])(
  "the types that %s describes inside the guest's function stay, and its namespace",
  async (cc) => {
    const source = `char guest_memory[8];
    namespace guest { extern "C" int guest_add(int a, int b) {
      { struct pair { int a, b; } both = {a, b}; const pair *held = &both; a = held->a; }
      typedef int sum; const sum all[1] = {a + b}; return all[0];
    } }
    int after(int kept) { return kept; }`;
    const own = join(tempFolder(), 'guest.o');
    output(cc, ['-c', '-g', saved('guest.cpp', source), '-o', own]);
    const program = linkOnly([MAIN, await withDwarf(mapWith({ size: functionsOf(own).get('guest_add')[1] }), own)]);
    expect(verifierErrors(program)).toEqual([]);
    expect([...new Set(linesOf(program))].slice(0, 2)).toEqual(ADD_LINES);
    expect(gdb(['print after', 'info scope after'], [program]).stdout).toMatch(
      /{int \(int\)} \w+ <after\(int\)>\n.*\nSymbol kept/,
    );
  },
);

test('a memory may be an import, in an object with a note', async () => {
  const built = object(`${ADD}movq guest_memory@GOTPCREL(%rip), %rax\n.section .note.GNU-stack\n`);
  const memory = saved('memory.c', 'char guest_memory[8] = "here";');
  const { artifact, report } = await attach(module, readFileSync(built), { map: mapWith({}), listing });
  expect(report.notes).toEqual([expect.stringContaining('imports guest_memory')]);
  const library = linkOnly([memory], { flags: ['-shared', '-fPIC'] });
  const programs = [
    linkOnly([MAIN, saved('guest.o', artifact), memory]),
    await withDwarf(mapWith({}), linkOnly([MAIN, built, library])),
  ];
  for (const program of programs)
    expect(gdb(['break add', 'run', `x/s &${NAMES.memory}`], [program]).stdout).toContain('"here"');
});

describe.each(['ld', 'lld'])('with %s', (linker) => {
  test("a definition that loses to another object's takes its DWARF along", async () => {
    const grouped = `.section .text.guest_add, "axG", @progbits, guest_add, comdat\n.weak guest_add\n${routine('guest_add')}${MEMORY}`;
    const ours = await withDwarf(mapWith({ frame: FRAME }), object(grouped));
    const winning = linkOnly([MAIN, ours, object(grouped)], { linker });
    expect(linesOf(winning)).toEqual(ADD_LINES);
    expect(unwindRules(winning, instructionsOf(winning, ['guest_add']))).not.toContain(undefined);
    const other = object(grouped.replace('ret', 'nop\nret'));
    const weak = await withDwarf(mapWith({}), object(`.weak guest_add\n${routine('guest_add')}${MEMORY}`));
    for (const inputs of [
      [other, ours],
      [weak, object(ADD + MEMORY)],
    ]) {
      const losing = linkOnly([MAIN, ...inputs], { linker });
      expect(linesOf(losing).join()).not.toContain('guest.wat');
      expect(verifierErrors(losing)).toEqual([]);
    }
  });

  test('on RISC-V, lines and rows follow instructions that shrink or vanish', async () => {
    // The linker deletes the `lui`, shortens both jumps, and then needs less padding.
    const body = [
      'lui a0, %hi(guest_memory)',
      'addi a0, a0, %lo(guest_memory)',
      'call helper',
      '.p2align 4',
      'sub a0, a0, a1',
      'tail helper',
    ];
    const source = `.globl _start\n${routine('_start', body.join('\n'))}${routine('helper', 'ret')}.globl guest_memory\n.section .low, "aw"\nguest_memory: .byte 0\n`;
    const built = object(source, { arch: 'riscv64', flags: ['-fno-pic'] });
    const [, size] = functionsOf(built).get('_start');
    const sub = size - 10;
    const frame = [0, 16, sub].map((from, i) => ({ from, cfa: { register: 'sp', offset: 16 * i } }));
    const map = mapWith(
      {
        symbol: '_start',
        size,
        offsets: [
          [0, 3],
          [8, 5],
          [sub, 7],
        ],
        frame,
      },
      { arch: 'riscv64' },
    );
    const flags = ['-nostdlib', '-static', '-Wl,--section-start=.low=0x100'];
    const program = linkOnly([await withDwarf(map, built)], { arch: 'riscv64', linker, flags });
    expect(functionsOf(program).get('_start')[1]).toBeLessThan(size - 8);
    const listed = output('llvm-objdump', ['-d', '--no-show-raw-insn', '--disassemble-symbols=_start', program]);
    const addresses = ['(addi|li)', 'jal', 'sub', 'j'].map(
      (name) => `0x${RegExp(`^ +(\\w+):\\s+${name}\\s`, 'm').exec(listed)[1]}`,
    );
    expect(positions(program, addresses, 'llvm-addr2line').map((position) => position.at(-1))).toEqual([
      '4',
      '5',
      '6',
      '6',
    ]);
    expect(unwindRules(program, addresses)).toEqual(['CFA=X2', 'CFA=X2', 'CFA=X2+32', 'CFA=X2+32']);
    expect(verifierErrors(program)).toEqual([]);
  });
});

test.each([65_200, 66_000])('an object with %d sections', async (count) => {
  const section = (name) => `.section .text.${name}, "ax"\n`;
  const names = Array.from({ length: 60 }, (_, i) => `copy${i}`);
  const padding = Array.from({ length: count }, (_, i) => `${section(i)}nop\n`).join('');
  const built = object(
    padding + names.map((name) => section(name) + routine(name)).join('') + section('add') + ADD + MEMORY,
  );
  const map = mapWith({ frame: FRAME });
  map.functions.unshift(...names.map((symbol) => ({ ...map.functions[0], symbol })));
  const program = linkOnly([MAIN, await withDwarf(map, built)], { linker: 'lld', flags: ['-Wl,--gc-sections'] });
  expect(linesOf(program)).toEqual(ADD_LINES);
  expect(unwindRules(program, instructionsOf(program, ['guest_add']))).not.toContain(undefined);
});

describe('a map that does not fit', () => {
  const twice = () => object(routine('twice') + MEMORY);
  const more = `.section .text.other, "ax"\ncall imported\n.section .tbss, "awT", @nobits\nlocal: .zero 8\n${MEMORY}`;
  const artifact = linkOnly([object(ADD + more), twice(), twice()], { flags: ['-r'], name: 'guest.o' });
  const base = (symbol) => ({ memories: [{ base: { symbol } }] });
  const MISFITS = [
    ['missing-symbol', mapWith({ symbol: 'absent' }), 'functions[0].symbol: the artifact has no symbol "absent"'],
    ['missing-symbol', mapWith({}, base('absent')), 'memories[0].base.symbol: the artifact has no symbol "absent"'],
    ['missing-symbol', mapWith({ symbol: 'imported' }), 'imports "imported", and does not define it'],
    ['ambiguous-symbol', mapWith({ symbol: 'twice' }), 'the artifact has 2 symbols named "twice"'],
    ['wrong-size', mapWith({ size: 5 }), '"guest_add" has 4 bytes, but the map says 5'],
    ['wrong-size', mapWith({ offset: 1 }), '"guest_add" has room for 4 bytes, but the map needs 5'],
    [
      'wrong-size',
      mapWith({}, { stubs: [{ symbol: 'guest_add', size: 0 }] }),
      'stubs[0].symbol: "guest_add" has 4 bytes',
    ],
    ['wrong-place', mapWith({ symbol: 'guest_memory' }), '"guest_memory" is not in a section of code'],
    ['wrong-place', mapWith({}, base('local')), '"local" is thread-local'],
    ['wrong-place', mapWith({ symbol: undefined, address: 0 }), 'the object has 2 sections of code'],
    ['wrong-arch', mapWith({}, { arch: 'aarch64' }), 'arch: the artifact is for x86_64, not aarch64'],
  ];

  test.each(MISFITS)('%s, case %#', async (kind, map, message) => {
    await expect(withDwarf(map, artifact)).rejects.toThrow(message);
    const { ok, findings } = check(module, map, { artifact: readFileSync(artifact) });
    expect([ok, findings.map((finding) => finding.kind)]).toEqual([false, [kind]]);
    expect(check(module, map).ok).toBe(true);
  });

  test('the commands name every symbol and the file, and write nothing', () => {
    const [map, out] = [
      saved('map.json', JSON.stringify(mapWith({ size: 5 }, base('absent')))),
      join(tempFolder(), 'out'),
    ];
    const { status, stderr } = redwarf(['attach', wasm, artifact, '--map', map, '-o', out, '--report', `${out}.json`]);
    expect([status, existsSync(out), existsSync(`${out}.json`)]).toEqual([1, false, false]);
    expect(stderr).toMatch(RegExp(`^redwarf: ${map}: .*"absent"; .*"guest_add" has 4 bytes.*\n$`));
    expect(redwarf(['check', wasm, artifact, '--map', map])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('2 errors'),
    });
    expect(redwarf(['check', wasm, artifact, '--map', '-'], { input: JSON.stringify(mapWith({})) }).status).toBe(0);
  });

  test.each([
    [{ address: 0 }, 'functions[0].address: expected an address or a symbol, not both'],
    [{ symbol: undefined, address: 0, offset: 1 }, 'functions[0].offset: an offset counts from a symbol'],
    [{ symbol: '' }, 'functions[0].symbol: expected a name'],
    [{ offset: -1 }, 'functions[0].offset: expected an integer from 0'],
    [{ partOf: { name: 'guest_add' } }, 'functions[0].partOf.name: unknown key'],
  ])('the schema refuses %j too', async (code, message) => {
    await expect(withDwarf(mapWith(code), artifact)).rejects.toThrow(message);
    expect(matchesSchema(JSON.parse(JSON.stringify(mapWith(code))))).toBe(false);
  });

  test('what cannot be done is refused with the way out', async () => {
    expect(() => transform(module, example)).toThrow(
      'memories[0].base.symbol: a symbol has no address without its artifact',
    );
    await expect(attached({ wasm, map: example }, artifact, { separateDebug: 'x' })).rejects.toThrow(
      'an object cannot have a separate',
    );
    await expect(withDwarf(example, wasm)).rejects.toThrow('not an ELF file');
    await expect(withDwarf(example, object(ADD + MEMORY, { flags: ['-g', '-gz=zlib-gnu'] }))).rejects.toThrow(
      '--decompress-debug-sections',
    );
  });
});

test('damage to the artifact is never a crash', async () => {
  const own = object(`${routine('before')}.cfi_startproc\n${ADD}.cfi_endproc\n${MEMORY}`, { flags: ['-g'] });
  const random = seededRandom(1);
  const outcomes = new Set();
  for (const original of [
    own,
    linkOnly([own], { flags: ['-shared', '-nostdlib', '-Wl,-z,noseparate-code,-z,norelro'] }),
  ].map((path) => readFileSync(path))) {
    for (let round = 0; round < 400; round++) {
      const bytes = Uint8Array.from(original);
      for (let i = 0; i < 3; i++)
        bytes[random.below(bytes.length)] = random.pick([0, 1, 0x7f, 0xff, random.below(256)]);
      const error = await attach(module, bytes, { map: mapWith({ frame: FRAME }) }).then(
        () => undefined,
        (thrown) => thrown,
      );
      if (error && !(error instanceof InputError)) throw error;
      outcomes.add(!error);
    }
  }
  expect(outcomes.size).toBe(2);
});
