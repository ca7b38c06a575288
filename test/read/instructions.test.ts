import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { coreModules } from '../../dist/src/read/wasm/component.js';
import { InstructionReader, OP } from '../../dist/src/read/wasm/instructions.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import * as table from '../../dist/src/read/wasm/opcodes.js';
import { OperandStack } from '../../dist/src/read/wasm/operand-stack.js';
import { instructionOffsets } from '../../dist/src/read/wasm/scan.js';
import { isComponent } from '../../dist/src/read/wasm/sections.js';
import { corpusFiles, fixture, output, run, tempFolder } from '../support/index.js';

const TYPE_CODES = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c, v128: 0x7b };
const uleb = (value) => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...uleb(value >> 7)]);
const sized = (bytes) => [...uleb(bytes.length), ...bytes];
const section = (id, items) => [id, ...sized([items.length, ...items.flat()])];

/** A module with a memory and one function, whose type is the first. */
function moduleOf(code, { params = [], results = [], types = [] } = {}) {
  const list = (names) => sized(names.map((name) => TYPE_CODES[name]));
  return Uint8Array.from([
    ...[0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    ...section(1, [[0x60, ...list(params), ...list(results)], ...types]),
    ...section(3, [[0]]),
    ...section(5, [[0, 1]]),
    ...section(10, [sized([0, ...code, OP.end])]),
  ]);
}

function stacks(bytes) {
  const module = new WasmModule(bytes);
  return module.bodies.map((body) => {
    const seen = [];
    for (const stack = new OperandStack(module, body); stack.next(); ) {
      const slots = stack.types.slice(0, stack.depth).toSpliced(stack.base, 0, '|');
      seen.push(stack.reachable ? slots.join(' ') : 'dead');
    }
    return seen;
  });
}

const scanned = (module) => module.bodies.flatMap((body) => [...instructionOffsets(module, body)]);

function assembleProposals() {
  const path = join(tempFolder(), 'proposals.wasm');
  output('wabt/wat2wasm', ['--enable-all', fixture('inspect/proposals.wat'), '-o', path]);
  return path;
}

describe('instruction starts', () => {
  const small = corpusFiles().filter((path) => {
    const bytes = readFileSync(path);
    // wabt reads neither components nor Kotlin's GC types.
    return !isComponent(bytes) && !path.endsWith('.kt.wasm') && new WasmModule(bytes).code.length < 200_000;
  });

  test.each([assembleProposals(), ...small].map((path) => [basename(path), path]))('%s: as wabt finds', (_, path) => {
    const listing = run('wabt/wasm-objdump', ['-d', path]).stdout;
    const expected = [...listing.matchAll(/^ (\w+): [\w ]+\| +(?!local\[)[a-z]/gm)].map(([, at]) => Number(`0x${at}`));
    const module = new WasmModule(readFileSync(path));
    const found = [];
    for (const body of module.bodies) {
      for (const reader = new InstructionReader(module, body); reader.next(); ) {
        found.push(module.codeStart + reader.offset);
      }
    }
    expect(found).toEqual(expected);
    expect(scanned(module).map((offset) => module.codeStart + offset)).toEqual(expected);
  });

  test.each(corpusFiles().map((path) => [basename(path), path]))('%s: the scan agrees with the decoder', (_, path) => {
    for (const module of coreModules(readFileSync(path))) {
      const differing = module.bodies.filter((body) => {
        const reader = new InstructionReader(module, body);
        return !instructionOffsets(module, body).every((at) => reader.next() && reader.offset === at) || reader.next();
      });
      expect(differing).toEqual([]);
    }
  });

  test('the scan steps over immediates that look like opcodes', () => {
    const [block, i32Load] = [0x02, 0x28];
    const code = [
      [block, 0x63, 0x70], // (ref null func)
      [block, 0x80, 0x01], // type 128
      [i32Load, 0x42, 0x01, 0x81, 0x01], // memory 1
      [OP.i32Const, 0x81, 0x81, 0x01],
      [OP.f64Const, ...Array(8).fill(OP.nop)],
      [OP.end],
    ];
    const offsets = scanned(new WasmModule(moduleOf(code.flat())));
    expect(offsets.slice(1).map((offset, i) => offset - offsets[i])).toEqual(code.map(({ length }) => length));
  });

  test('the scan names an unknown opcode or a cut immediate as the decoder does', () => {
    const scan = (code) => () => scanned(new WasmModule(moduleOf(code)));
    expect(scan([OP.nop, 0xfd, 0x9a, 0x01])).toThrow('at 0x4: unknown opcode 0xfd 0x9a');
    expect(scan([OP.f64Const, 0])).toThrow('at 0x4: the data ends too early');
  });

  test('an unknown opcode or a cut immediate is named by its offset', () => {
    expect(() => stacks(moduleOf([OP.nop, 0xfd, 0x9a, 0x01]))).toThrow('at 0x4: unknown opcode 0xfd 0x9a');
    expect(() => stacks(moduleOf([OP.f64Const, 0]))).toThrow('at 0x4: the data ends too early');
    expect(() => stacks(moduleOf([OP.br, 7]))).toThrow('at 0x3: there is no block for label 7');
  });
});

describe('the operand stack', () => {
  test('follows blocks, exceptions, tail calls and two memories', () => {
    const source = readFileSync(fixture('inspect/proposals.wat'), 'utf8');
    const expected = [...source.matchAll(/^ .* ;; = (.*)$/gm)].map((match) => match[1]);
    expect(stacks(readFileSync(assembleProposals())).flatMap((seen) => seen.slice(0, -1))).toEqual(expected);
  });

  test('follows GC and wide arithmetic instructions', () => {
    const types = [
      [0x5f, 2, TYPE_CODES.i64, 0, TYPE_CODES.f32, 0],
      [0x5e, TYPE_CODES.f64, 0],
    ];
    const steps = [
      ['|', OP.localGet, 0],
      ['| i64', OP.localGet, 0],
      ['| i64 i64', 0xfc, 21], // i64.mul_wide_s
      ['| i64 i64', 0xb4], // f32.convert_i64_s
      ['| i64 f32', 0xfb, 0, 1], // struct.new
      ['| ref', 0xfb, 23, 1], // ref.cast null
      ['| ref', 0xfb, 2, 1, 1], // struct.get
      ['| f32', 0xbb], // f64.promote_f32
      ['| f64', 0xfb, 8, 2, 1], // array.new_fixed
      ['| ref', OP.i32Const, 0],
      ['| ref i32', 0xfb, 11, 2], // array.get
    ];
    const code = steps.flatMap((step) => step.slice(1));
    const bytes = moduleOf(code, { params: ['i64'], results: ['f64'], types });
    expect(stacks(bytes)).toEqual([[...steps.map(([stack]) => stack), '| f64']]);
  });

  test.each(corpusFiles().map((path) => [basename(path), path]))('%s: each body leaves its results', (_, path) => {
    for (const module of coreModules(readFileSync(path))) {
      const wrong = module.bodies.filter((body) => {
        const stack = new OperandStack(module, body);
        while (stack.next() && stack.instruction.nextOffset < body.end);
        const left = stack.types.slice(0, stack.depth).join();
        return stack.nesting !== 1 || (stack.reachable && left !== module.signature(body.index).results.join());
      });
      expect(wrong).toEqual([]);
    }
  });

  test('V8 accepts the operand count and result type of every numeric, SIMD and atomic opcode', () => {
    const { IMMEDIATES } = table;
    const zeros = (count) => [Array(count).fill(0)];
    const alignments = [0, 1, 2, 3];
    const immediates = {
      [IMMEDIATES.none]: [[]],
      [IMMEDIATES.index]: zeros(1),
      [IMMEDIATES.signed]: zeros(1),
      [IMMEDIATES.memory]: alignments.map((alignment) => [alignment, 0]),
      [IMMEDIATES.memoryLane]: zeros(3),
      [IMMEDIATES.bytes4]: zeros(4),
      [IMMEDIATES.bytes8]: zeros(8),
      [IMMEDIATES.bytes16]: zeros(16),
    };
    const tuples = (length) =>
      length === 0
        ? [[]]
        : tuples(length - 1).flatMap((rest) => Object.keys(TYPE_CODES).map((type) => [...rest, type]));
    const accepted = (prefix, number) => {
      const row = table.tableIndex(prefix, number);
      const results = Array(table.RESULT_COUNT[row]).fill(table.RESULT_TYPES[table.RESULT[row]]);
      const opcode = prefix ? [prefix, ...uleb(number)] : [number];
      return tuples(table.OPERAND_COUNT[row]).some((params) => {
        const operands = params.flatMap((_, index) => [OP.localGet, index]);
        return immediates[table.SHAPE[row]].some((rest) =>
          WebAssembly.validate(moduleOf([...operands, ...opcode, ...rest], { params, results })),
        );
      });
    };
    const exists = (prefix, number) => {
      const forms = Object.values(immediates).flat();
      const opcode = prefix ? [prefix, ...uleb(number)] : [number];
      return forms.some((rest) => WebAssembly.validate(moduleOf([OP.unreachable, ...opcode, ...rest, OP.unreachable])));
    };
    const ranges = [
      [0, 0x28, 0x3e],
      [0, 0x41, 0xc4],
      [0xfc, 0, 7],
      [0xfd, 0, 0xff],
      [0xfe, 0, 0x4e],
    ];
    const wrong = [];
    for (const [prefix, first, last] of ranges) {
      for (let number = first; number <= last; number++) {
        const known = table.SHAPE[table.tableIndex(prefix, number)] !== 0;
        if (known ? !accepted(prefix, number) : exists(prefix, number)) wrong.push([prefix, number]);
      }
    }
    expect(wrong).toEqual([]);
  });
});
