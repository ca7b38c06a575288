// A small compiler from Wasm to LLVM IR with WAVM's conventions, for the integer code of `fixtures/wavm/guest.c`.
// wasm-objdump decodes the instructions, so their ordinals and offsets do not come from the code under test.
import { readFileSync } from 'node:fs';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { output } from '../support/index.js';

const BINARY = { add: 'add', sub: 'sub', mul: 'mul', and: 'and' };
const COMPARE = { lt_s: 'slt', ne: 'ne' };

/** Each function's instructions: `{ fileOffset, name, operands }`. */
export function disassemble(path) {
  const functions = output('wasm-objdump', ['-d', path])
    .split(/^[0-9a-f]+ func\[.*$/m)
    .slice(1);
  return functions.map((text) =>
    [...text.matchAll(/^ ([0-9a-f]+):[ 0-9a-f]+\| +(?!local\[)(\S+)(.*)$/gm)].map(([, offset, name, rest]) => ({
      fileOffset: Number.parseInt(offset, 16),
      name,
      operands: rest.trim().split(' '),
    })),
  );
}

class FunctionEmitter {
  lines = [];
  stack = [];
  blocks = [{ target: 'return', end: 'return' }];
  labels = 0;
  location = '';

  constructor(unit, body) {
    Object.assign(this, { unit, body, module: unit.module });
    this.signature = this.module.signature(body.index);
    this.values = this.signature.params.length + 1;
  }

  do(text) {
    this.lines.push(`  ${text}${this.location}`);
  }

  value(text) {
    this.do(`%${this.values} = ${text}`);
    return `%${this.values++}`;
  }

  label(name = `block${this.labels++}`) {
    this.lines.push(`${name}:`);
  }

  emit(instructions) {
    const { unit, signature } = this;
    const name = unit.symbol(this.body.index);
    const scope = unit.node(
      `distinct !DISubprogram(name: "${name}", linkageName: "${name}", scope: !1, file: !1, type: !2, ` +
        'spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)',
    );
    const parameters = ['ptr', ...signature.params].map((type, i) => `${type} %${i}`).join(', ');
    this.lines.push(`define { ptr, i32 } @${name}(${parameters}) #0 !dbg ${scope} {`, 'entry:');
    this.enter();
    instructions.forEach((instruction, ordinal) => {
      this.location = `, !dbg ${unit.node(`!DILocation(line: ${unit.line(instruction, ordinal)}, scope: ${scope})`)}`;
      this.instruction(instruction);
    });
    const result = this.value('load i32, ptr %result, align 4');
    const context = this.value('load ptr, ptr %context, align 8');
    const half = this.value(`insertvalue { ptr, i32 } zeroinitializer, ptr ${context}, 0`);
    this.do(`ret { ptr, i32 } ${this.value(`insertvalue { ptr, i32 } ${half}, i32 ${result}, 1`)}`);
    return [...this.lines, '}'];
  }

  enter() {
    this.do('%memoryBase0 = alloca ptr, align 8');
    this.do('%context = alloca ptr, align 8');
    this.do('%result = alloca i32, align 4');
    this.do('store ptr %0, ptr %context, align 8');
    const compartment = this.value(`and i64 ${this.value('ptrtoint ptr %0 to i64')}, -2147483648`);
    const field = this.value(`add i64 ${compartment}, ptrtoint (ptr @memoryOffset0 to i64)`);
    const base = this.value(`load ptr, ptr ${this.value(`inttoptr i64 ${field} to ptr`)}, align 8`);
    this.do(`store ptr ${base}, ptr %memoryBase0, align 8`);
    this.locals = this.module.locals(this.body).types.map((type, index) => {
      const slot = this.value(`alloca ${type}, align 4`);
      this.do(`store ${type} ${index < this.signature.params.length ? `%${index + 1}` : 0}, ptr ${slot}, align 4`);
      return { type, slot };
    });
  }

  instruction({ name, operands }) {
    const { stack } = this;
    const [type, operation] = name.split('.');
    if (!operation) return this.control(name, Number(operands[0]));
    if (type === 'local' || type === 'global') return this.variable(type, operation, Number(operands[0]));
    if (operation === 'const') return stack.push(operands[0]);
    if (operation === 'load') return stack.push(this.value(`load volatile ${type}, ptr ${this.address(operands)}`));
    const right = operation === 'eqz' ? 0 : stack.pop();
    if (operation === 'store') return this.do(`store volatile ${type} ${right}, ptr ${this.address(operands)}`);
    if (BINARY[operation]) return stack.push(this.value(`${BINARY[operation]} ${type} ${stack.pop()}, ${right}`));
    const test = this.value(`icmp ${operation === 'eqz' ? 'eq' : COMPARE[operation]} ${type} ${stack.pop()}, ${right}`);
    stack.push(this.value(`zext i1 ${test} to i32`));
  }

  address([, offset]) {
    const sum = this.value(`add i64 ${this.value(`zext i32 ${this.stack.pop()} to i64`)}, ${offset}`);
    return this.value(`getelementptr i8, ptr ${this.value('load ptr, ptr %memoryBase0, align 8')}, i64 ${sum}`);
  }

  global(index) {
    const context = this.value('load ptr, ptr %context, align 8');
    const slot = this.value(`getelementptr i8, ptr ${context}, i64 ptrtoint (ptr @global${index} to i64)`);
    return { type: 'i32', slot };
  }

  variable(kind, operation, index) {
    const { type, slot } = kind === 'local' ? this.locals[index] : this.global(index);
    if (operation === 'get') this.stack.push(this.value(`load ${type}, ptr ${slot}, align 4`));
    else this.do(`store ${type} ${operation === 'tee' ? this.stack.at(-1) : this.stack.pop()}, ptr ${slot}, align 4`);
  }

  control(name, index) {
    if (name === 'call') return this.call(index);
    const next = `block${this.labels++}`;
    if (name === 'block') return this.blocks.push({ target: next, end: next });
    if (name === 'loop') this.blocks.push({ target: next, end: `${next}.end` });
    const leaves = name === 'return' || (name === 'end' && this.blocks.length === 1);
    if (leaves && this.stack.length > 0) this.do(`store i32 ${this.stack.pop()}, ptr %result, align 4`);
    if (name === 'end' || name === 'loop') {
      const target = name === 'end' ? this.blocks.pop().end : next;
      this.do(`br label %${target}`);
      return this.label(target);
    }
    const { target } = name === 'return' ? this.blocks[0] : this.blocks.at(-1 - index);
    if (name !== 'br_if') this.do(`br label %${target}`);
    else this.do(`br i1 ${this.value(`icmp ne i32 ${this.stack.pop()}, 0`)}, label %${target}, label %${next}`);
    this.label(next);
  }

  call(index) {
    const { params, results } = this.module.signature(index);
    const context = `ptr ${this.value('load ptr, ptr %context, align 8')}`;
    const args = this.stack.splice(this.stack.length - params.length).map((value) => `i32 ${value}`);
    const pair = this.value(`notail call { ptr, i32 } @${this.unit.symbol(index)}(${[context, ...args].join(', ')})`);
    if (results.length > 0) this.stack.push(this.value(`extractvalue { ptr, i32 } ${pair}, 1`));
  }
}

/** `lines` says what the line numbers are: `ordinals`, `code-offsets` or `file-offsets`. */
export function emitIr(path, { prefix = 'functionDef', lines = 'ordinals' } = {}) {
  const module = new WasmModule(readFileSync(path));
  const imported = module.importCounts.function;
  const nodes = [
    'distinct !DICompileUnit(language: 65535, file: !1, producer: "WAVM", isOptimized: true, emissionKind: FullDebug)',
    '!DIFile(filename: "unknown", directory: "unknown")',
    '!DISubroutineType(types: !{})',
    '!{i32 2, !"Dwarf Version", i32 5}',
    '!{i32 2, !"Debug Info Version", i32 3}',
  ];
  const unit = {
    module,
    node: (text) => `!${nodes.push(text) - 1}`,
    symbol: (index) => (index < imported ? `functionImport${index}` : `${prefix}${index - imported}`),
    line: ({ fileOffset }, ordinal) =>
      ({ ordinals: ordinal, 'file-offsets': fileOffset, 'code-offsets': fileOffset - module.codeStart })[lines],
  };
  const functions = disassemble(path).flatMap((code, i) => new FunctionEmitter(unit, module.bodies[i]).emit(code));
  return [
    'target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"',
    '@memoryOffset0 = external global i8',
    '@global0 = external global i8',
    'declare { ptr, i32 } @functionImport0(ptr, i32)',
    ...functions,
    'attributes #0 = { uwtable "frame-pointer"="all" }',
    '!llvm.dbg.cu = !{!0}',
    '!llvm.module.flags = !{!3, !4}',
    ...nodes.map((text, i) => `!${i} = ${text}`),
    '',
  ].join('\n');
}
