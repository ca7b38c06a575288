import type { Misfit } from '../../map/artifact-symbols.js';
import { NO_INSTRUCTION } from '../../map/packed.js';
import { type NativeCode, OUTERMOST, type ParsedFunction, type ParsedMap, type ValueRange } from '../../map/parsed.js';
import { byAddress, codeSha256 } from '../../map/verify.js';
import { hex } from '../../read/errors.js';
import type { CodeOffset } from '../../read/offsets.js';
import { OP } from '../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { OperandStack } from '../../read/wasm/operand-stack.js';
import { quietly } from '../entries.js';
import type { InstructionStarts } from '../instruction-starts.js';
import { counted } from '../text.js';
import { FINDING_KINDS, type Finding, type FindingKind } from './types.js';

const MAX_EXAMPLES = 5;
const CALLS: number[] = [OP.call, OP.callIndirect, OP.callRef, OP.returnCall, OP.returnCallIndirect, OP.returnCallRef];

/** How many locals and operand-stack slots a body has. */
type Capacity = Record<'local' | 'stack', number>;

function capacityOf(module: WasmModule, body: Body): Capacity {
  const stack = new OperandStack(module, body);
  let deepest = 0;
  while (stack.next()) deepest = Math.max(deepest, stack.depth);
  return { local: stack.instruction.locals.length, stack: deepest };
}

/** Collects every way in which a well-formed map disagrees with its module. */
class MapChecker {
  readonly findings = new Map<FindingKind, Finding>();
  private readonly capacities = new Map<Body, Capacity | undefined>();

  constructor(
    private readonly module: WasmModule,
    private readonly starts: InstructionStarts,
  ) {}

  checkDocument({ codeSha256: hash, globals, memories, functions }: ParsedMap): void {
    const { module } = this;
    if (hash && hash !== codeSha256(module)) {
      this.add('wrong-module', 'module.codeSha256', `the module's code has the hash ${codeSha256(module)}`);
    }
    for (const index of globals.keys()) {
      if (!module.globals[index]) this.add('unknown-global', 'globals', `the module has no global ${index}`);
    }
    memories.forEach((base, index) => {
      if (base && !module.memories[index])
        this.add('unknown-memory', `memories[${index}]`, 'the module has no such memory');
    });
    const entries = new Set(functions.map(({ address }) => address));
    for (const { path, partOf } of functions) {
      if (partOf === undefined || entries.has(partOf)) continue;
      this.add('unknown-part-of', `${path}.partOf`, `no function starts at ${hex(partOf)}`);
    }
  }

  checkOverlaps(all: NativeCode[]): void {
    const endOf = ({ address, size }: NativeCode): bigint => address + BigInt(size);
    let furthest: NativeCode | undefined;
    for (const code of all.filter(({ size }) => size > 0).sort(byAddress)) {
      if (furthest && endOf(furthest) > code.address) {
        const message = `it starts at ${hex(code.address)}, but ${furthest.path} runs to ${hex(endOf(furthest))}`;
        this.add('overlap', code.path, message);
      }
      if (!furthest || endOf(code) > endOf(furthest)) furthest = code;
    }
  }

  checkFunction(code: ParsedFunction): void {
    const { path, index, inlines, values } = code;
    this.checkBody(index, `${path}.index`);
    this.checkOffsets(code);
    for (const [position, { function: callee, call }] of inlines.entries()) {
      this.checkBody(callee, `${path}.inlines[${position}].function`);
      const callPath = `${path}.inlines[${position}].call`;
      if (!this.starts.has(call)) this.addBadOffset(call, callPath);
      // A body's start stands for a call whose position the compiler lost.
      else if (!CALLS.includes(this.module.code[call]) && this.module.bodyAt(call)?.start !== call)
        this.add('not-a-call', callPath, `no call is at Wasm offset ${call}`);
    }
    for (const [position, value] of values.entries()) {
      const owner = value.inline === OUTERMOST ? index : inlines[value.inline].function;
      this.checkValue(value, owner, `${path}.values[${position}]`);
    }
  }

  private checkBody(index: number, path: string): void {
    if (this.module.body(index)) return;
    const cause = index < this.module.importCounts.function ? 'is an import' : 'does not exist';
    this.add('no-body', path, `function ${index} ${cause}`);
  }

  private checkOffsets({ path, index, inlines, offsets: { wasm } }: ParsedFunction): void {
    const { start, end } = this.module.body(index) ?? { start: 0, end: Infinity };
    const declared = new Set(inlines.map((inline) => inline.function));
    for (let i = 0; i < wasm.length; i++) {
      const offset = wasm[i];
      if (offset === NO_INSTRUCTION) continue;
      if (!this.starts.has(offset)) this.addBadOffset(offset, `${path}.offsets[${i}]`);
      else if (offset < start || offset >= end) {
        const other = (this.module.bodyAt(offset) as Body).index;
        if (declared.has(other)) continue;
        const message = `Wasm offset ${offset} is in function ${other}, which "inlines" does not list`;
        this.add('undeclared-inline', `${path}.offsets[${i}]`, message);
      }
    }
  }

  private addBadOffset(offset: CodeOffset, path: string): void {
    if (!this.module.bodyAt(offset))
      this.add('offset-outside-code', path, `Wasm offset ${offset} is in no function body`);
    else {
      const message = `Wasm offset ${offset} is inside what starts at ${this.starts.startOf(offset)}`;
      this.add('not-instruction-start', path, message);
    }
  }

  private checkValue({ kind, index, from, to }: ValueRange, owner: number, path: string): void {
    if (from >= to) this.add('empty-range', path, `[${from}, ${to}) holds none of the function's code`);
    const body = this.module.body(owner);
    if (!body || kind === 'context') return;
    if (!this.capacities.has(body))
      this.capacities.set(
        body,
        quietly(() => capacityOf(this.module, body)),
      );
    const limit = this.capacities.get(body)?.[kind] ?? Infinity;
    if (index < limit) return;
    if (kind === 'local') {
      this.add(
        'unknown-local',
        path,
        `no local ${index}: function ${owner} has ${counted(limit, 'local')}, parameters included`,
      );
    } else this.add('unknown-stack-slot', path, `no slot ${index}: function ${owner} uses ${counted(limit, 'slot')}`);
  }

  add(kind: FindingKind, path: string, message: string): void {
    const finding = this.findings.get(kind) ?? { kind, severity: FINDING_KINDS[kind], count: 0, examples: [] };
    this.findings.set(kind, finding);
    if (finding.count++ < MAX_EXAMPLES) finding.examples.push({ path, message });
  }
}

/** Errors first. */
export function findMistakes(
  map: ParsedMap,
  module: WasmModule,
  starts: InstructionStarts,
  misfits: Misfit[],
): Finding[] {
  const checker = new MapChecker(module, starts);
  for (const { kind, path, message } of misfits) checker.add(kind, path, message);
  checker.checkDocument(map);
  checker.checkOverlaps([...map.functions, ...map.stubs]);
  for (const code of map.functions) checker.checkFunction(code);
  return (Object.keys(FINDING_KINDS) as FindingKind[]).flatMap((kind) => checker.findings.get(kind) ?? []);
}
