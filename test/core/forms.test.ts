import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { transform } from '../../dist/src/index.js';
import { InstructionReader, OP } from '../../dist/src/read/wasm/instructions.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { compileWasm, fixture, gdb, lldb, output, run, tempFolder } from '../support/index.js';

const source = readFileSync(fixture('core/forms.c'), 'utf8').split('\n');
const lineOf = (mark) => source.findIndex((line) => line.endsWith(`// ${mark}`)) + 1;
const folder = tempFolder();
const [program, elf] = ['forms', 'forms.elf'].map((name) => join(folder, name));

function assemble() {
  output('gcc', ['-nostdlib', '-static', fixture('core/forms.s'), '-o', program]);
  const symbols = output('llvm-nm', [program]).trim().split('\n');
  output('llvm-strip', [program]);
  return Object.fromEntries(symbols.map((line) => [line.split(' ')[2], Number.parseInt(line, 16)]));
}

function wasmFunction(module, name) {
  const body = module.bodies.find(({ index }) => module.functionName(index) === name);
  const reader = new InstructionReader(module, body);
  reader.next();
  const first = reader.offset;
  while (reader.opcode !== OP.call) reader.next();
  return { ...body, first, call: reader.offset, afterCall: reader.nextOffset };
}

function handWrittenMap(module, label) {
  const [caller, helper, leaf] = ['caller', 'helper', 'leaf'].map((name) => wasmFunction(module, name));
  const within = (start) => (name) => label[name] - label[start];
  const [e, c, l] = ['enter', 'caller', 'leaf'].map(within);
  const row = (from, offset, saved) => ({ from, cfa: { register: 'rsp', offset }, saved });
  const ready = { from: l('leaf_ready'), to: l('leaf_back') };
  const held = { from: c('caller_ready'), to: c('caller_leaving') };
  return {
    version: 1,
    arch: 'x86_64',
    memories: [{ base: { load: 'context', offset: 8 } }],
    stubs: [
      {
        name: 'enter',
        address: label.enter,
        size: e('caller'),
        frame: [row(0, 8), row(e('enter_pushed'), 16), row(e('enter_popped'), 8)],
      },
      { name: 'start', address: label._start, size: label.enter - label._start },
    ],
    functions: [
      {
        index: caller.index,
        address: `0x${label.caller.toString(16)}`,
        size: c('leaf'),
        offsets: [
          [0, caller.start],
          [c('caller_ready'), caller.first],
          [c('caller_inlined'), helper.call],
          [c('caller_returned'), caller.afterCall],
        ],
        inlines: [{ function: helper.index, call: caller.call, ranges: [[c('caller_inlined'), c('caller_returned')]] }],
        frame: [row(0, 8), row(c('caller_framed'), 48), row(c('caller_leaving'), 8)],
        values: [
          { context: true, ...held, at: { load: { register: 'rsp' }, offset: 8 } },
          { local: 0, ...held, at: { register: 'rbx' } },
          { local: 1, ...held, at: { register: 'rcx' } },
          { local: 2, ...held, at: { register: 'r12' } },
          { local: 3, ...held, at: { load: 'cfa', offset: -48 } },
          { local: 0, inline: 0, ...held, at: { load: { add: 'cfa', offset: -48 }, offset: 4 } },
        ],
      },
      {
        index: leaf.index,
        address: label.leaf,
        size: l('leaf_end'),
        offsets: [
          [l('leaf_ready'), leaf.first],
          [l('leaf_back'), leaf.end - 1],
        ],
        clobbered: ['r12'],
        frame: [row(0, 8), row(l('leaf_pushed'), 16, { rbx: -16 }), row(l('leaf_popped'), 8)],
        values: [
          { context: true, ...ready, at: { register: 'rbx' } },
          { local: 0, ...ready, at: { register: 'rdx' } },
          { local: 1, ...ready, at: { load: 'cfa', offset: -24 } },
          { local: 2, at: { constant: '0xfffffffd' } },
          { local: 3, ...ready, at: { add: { register: 'rsi' }, offset: -996 } },
          { local: 4, ...ready, at: { dwarf: '9160' } },
          { local: 5, ...ready, at: { register: 'xmm1' } },
          { local: 6, ...ready, at: { load: 'cfa', offset: -40, size: 1 } },
          { local: 7, at: { load: { address: label.in_image } } },
        ],
      },
      {
        index: leaf.index,
        partOf: label.leaf,
        address: label.cold,
        size: label.cold_end - label.cold,
        offsets: [[0, leaf.afterCall]],
        frame: [row(0, 16, { rbx: -16 })],
      },
    ],
  };
}

const LEAF_ARGUMENTS =
  'in_register=1, in_frame=-5000000000, constant=-3, sum=4, raw=55, real=2.5, narrow=7, in_image=88';

beforeAll(() => {
  const linkFlags = ['-nostdlib', '-Wl,--no-entry,--export=caller,--allow-undefined'];
  const bytes = readFileSync(
    compileWasm('core/forms.c', { opt: 'O1', flags: ['-fno-optimize-sibling-calls'], linkFlags }),
  );
  writeFileSync(elf, transform(bytes, handWrittenMap(new WasmModule(bytes), assemble())).elf);
});

test('the output verifies', () => {
  expect(run('llvm-dwarfdump', ['--verify', elf]).stdout).toContain('No errors');
  expect(run('readelf', ['--debug-dump', '--all', elf]).stderr).toBe('');
});

describe.each(['gdb', 'gdb18'])('in %s', (binary) => {
  function session(commands) {
    const { stdout, stderr } = gdb([`add-symbol-file ${elf}`, 'set print address off', ...commands], [program], {
      debugger: binary,
    });
    return stdout + stderr;
  }

  test('every form of value reads right, in each frame', () => {
    const text = session([
      'break leaf',
      'run',
      'bt',
      'p counter',
      'up 2',
      'p counter',
      'p list->next->value',
      'p leaf(1)',
    ]);
    expect(text).toContain(`#0  leaf (${LEAF_ARGUMENTS}) at ${fixture('core/forms.c')}:${lineOf('LEAF')}`);
    expect(text).toMatch(new RegExp(`#1  helper \\(depth=44\\) at .*:${lineOf('HELPER')}\n`));
    expect(text).toMatch(
      new RegExp(
        `#2  caller \\(kept=11, scratch=<optimized out>, spoiled=<optimized out>, list=\\) at .*:${lineOf('CALLER')}\n`,
      ),
    );
    expect(text).toMatch(/#3 {2}enter \(\)\n#4 {2}start \(\)/);
    expect(text).toMatch(/\$1 = 5\n[\s\S]*\$2 = 5\n\$3 = 8\n/);
    expect(text).toContain('does not follow the target calling convention');
  });

  test('registers hold until the call, the cold part is the same function, and an assignment takes effect', () => {
    const text = session([
      'break caller',
      'break leaf',
      'run',
      'continue',
      'set var in_register = 9',
      'next',
      'bt 2',
      'continue',
    ]);
    expect(text).toContain('caller (kept=11, scratch=22, spoiled=33, list=)');
    expect(text).toMatch(new RegExp(`#0  leaf \\(.*:${lineOf('COLD')}\n#1  helper`));
    expect(text).toContain(`exited with code 0${(109).toString(8)}`);
  });

  test('the stack unwinds at every instruction', () => {
    const steps = Array.from({ length: 28 }, () => ['stepi', 'bt -2']).flat();
    const text = session(['set print frame-arguments none', 'break *caller', 'run', ...steps]);
    expect(text.match(/^#\d {2}enter \(\)\n#\d {2}start \(\)$/gm)).toHaveLength(28);
  });
});

test('LLDB reads the same values', () => {
  const load = [
    `target modules add ${elf}`,
    'process launch --stop-at-entry',
    `target modules load --file ${elf} --slide 0`,
  ];
  const { stdout } = lldb([...load, `b forms.c:${lineOf('LEAF')}`, 'continue', 'bt', 'p counter'], [program]);
  expect(stdout).toContain(`leaf(${LEAF_ARGUMENTS})`);
  expect(stdout).toMatch(/helper\(depth=44\)/);
  expect(stdout).toMatch(/caller\(kept=11, scratch=<unavailable>, spoiled=<unavailable>, list=0x/);
  expect(stdout).toContain('(int) 5');
});
