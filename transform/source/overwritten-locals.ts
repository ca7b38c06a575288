// LLVM gives one local to many values in turn. It ends a variable's range where another value takes the local only
// between basic blocks, so within a block the range runs on over the write.

import { unlessDamaged } from '../../src/read/errors.js';
import { type CodeOffset, END } from '../../src/read/offsets.js';
import { lowerBound } from '../../src/read/search.js';
import { InstructionReader, OP } from '../../src/read/wasm/instructions.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import { instructionOffsets } from '../../src/read/wasm/scan.js';
import type { Slot } from '../expression/parse.js';
import { normalize } from '../ranges.js';
import { type Doubt, distrusting, type Variables, type WasmLocation } from './variables.js';

const KIND = { other: 0, write: 1, fallsThrough: 2, leaves: 3 } as const;
/** By an instruction's first byte. */
const KINDS = new Uint8Array(256);
for (const opcode of [OP.localSet, OP.localTee]) KINDS[opcode] = KIND.write;
for (const opcode of [OP.loop, OP.if, OP.brIf, OP.end, OP.delegate]) KINDS[opcode] = KIND.fallsThrough;
for (const opcode of [OP.br, OP.brTable, OP.return, OP.returnCall, OP.returnCallIndirect, OP.else, OP.unreachable])
  KINDS[opcode] = KIND.leaves;
for (const opcode of [OP.catch, OP.catchAll, OP.throw, OP.rethrow, OP.throwRef]) KINDS[opcode] = KIND.leaves;

/** After so many writes the rest of a range is doubted, which keeps the work linear. */
const MAX_WRITES = 64;

/** The writes to one local, as columns in the code's order. */
interface Writes {
  /** Where the next instruction starts. */
  after: CodeOffset[];
  /** The position of each one's basic block. */
  blocks: number[];
  isTee: boolean[];
}

/** Where one body writes some of its locals, and where its basic blocks end. */
class BlockWrites {
  private readonly byLocal: (Writes | undefined)[] = [];
  private readonly blockEnds: CodeOffset[] = [];
  private readonly fallsThrough: boolean[] = [];

  constructor(module: WasmModule, body: Body, locals: Set<number>) {
    const { code } = module;
    const offsets = instructionOffsets(module, body);
    const reader = new InstructionReader(module, body);
    // The first write to a local that is no parameter replaces nothing.
    const hasValue = new Uint8Array(reader.locals.length).fill(1, 0, module.signature(body.index).params.length);
    for (let i = 0; i < offsets.length - 1; i++) {
      const kind = KINDS[code[offsets[i]]];
      if (kind === KIND.write) {
        const { immediate: local, opcode } = reader.readAt(offsets[i]);
        const isCopyOfItself =
          code[offsets[i - 1]] === OP.localGet && reader.readAt(offsets[i - 1]).immediate === local;
        if (hasValue[local] && locals.has(local) && !isCopyOfItself)
          this.add(local, offsets[i + 1], opcode === OP.localTee);
        hasValue[local] = 1;
      } else if (kind !== KIND.other) {
        this.blockEnds.push(offsets[i + 1]);
        this.fallsThrough.push(kind === KIND.fallsThrough && i < offsets.length - 2);
      }
    }
    this.blockEnds.push(END);
  }

  touch(slots: Slot[]): boolean {
    return slots.some(({ kind, index }) => kind === 'local' && this.byLocal[index] !== undefined);
  }

  /** Adds, as pairs, the parts of `[from, to)` in which a local may hold something else than at `from`. */
  findOverwritten(local: number, from: CodeOffset, to: CodeOffset, pairs: CodeOffset[]): void {
    const writes = this.byLocal[local];
    if (!writes) return;
    const { after, blocks, isTee } = writes;
    const first = lowerBound(after, from + 1);
    for (let i = first; i < after.length && after[i] < to; i++) {
      if (i - first === MAX_WRITES) {
        pairs.push(after[i], to);
        return;
      }
      const [block, isLast] = [blocks[i], blocks[i + 1] !== blocks[i]];
      // A range goes on into the next block only if LLVM knew that this write gave the variable its next value.
      const isAssignment = isLast && !isTee[i] && this.fallsThrough[block] && to > this.blockEnds[block];
      if (!isAssignment) pairs.push(after[i], Math.min(to, isLast ? this.blockEnds[block] : after[i + 1]));
    }
  }

  private add(local: number, after: CodeOffset, isTee: boolean): void {
    this.byLocal[local] ??= { after: [], blocks: [], isTee: [] };
    const writes = this.byLocal[local];
    writes.after.push(after);
    writes.blocks.push(this.blockEnds.length);
    writes.isTee.push(isTee);
  }
}

/** A location that reads more locals than this loses them all at once, which keeps the work linear. */
const MAX_SEPARATE_LOCALS = 16;

function doubtsAbout({ to, expression }: WasmLocation, from: CodeOffset, writes: BlockWrites): Doubt[] | undefined {
  const overwritten = new Map<number, CodeOffset[]>();
  for (const { kind, index } of expression.slots) {
    const pairs: CodeOffset[] = [];
    if (kind === 'local') writes.findOverwritten(index, from, to, pairs);
    if (pairs.length > 0) overwritten.set(index, pairs);
  }
  if (overwritten.size === 0) return undefined;
  const without = (isGone: (local: number) => boolean): WasmLocation['expression'] =>
    distrusting(expression, 'overwritten-local', ({ slots }) =>
      slots.some(({ kind, index }) => kind === 'local' && isGone(index)),
    );
  const bounds = [...new Set([...overwritten.values()].flat())].sort((a, b) => a - b);
  if (overwritten.size > MAX_SEPARATE_LOCALS)
    return [{ from: bounds[0], to, expression: without((local) => overwritten.has(local)) }];
  return bounds.slice(1).flatMap((end, i) => {
    // In ascending pairs, an odd count of bounds lies at or before an offset that is inside one.
    const isGone = (local: number): boolean => lowerBound(overwritten.get(local) ?? [], bounds[i] + 1) % 2 === 1;
    return [...overwritten.keys()].some(isGone) ? [{ from: bounds[i], to: end, expression: without(isGone) }] : [];
  });
}

/** Marks where a function's locations read a local that was written after their range began. */
export function doubtOverwrittenLocals(module: WasmModule, body: Body, { subprogram, locations }: Variables): void {
  const locals = new Set<number>();
  for (const list of locations.values()) {
    for (const { expression } of list ?? []) {
      for (const { kind, index } of expression.slots) if (kind === 'local') locals.add(index);
    }
  }
  if (locals.size === 0) return;
  const writes = new BlockWrites(module, body, locals);
  const { unit } = subprogram;
  const scopeStarts = new Map<number, CodeOffset>();
  const startOf = (scope: number): CodeOffset => {
    const start = scopeStarts.get(scope) ?? normalize(unlessDamaged(() => unit.entry(scope).ranges()) ?? [])[0] ?? 0;
    scopeStarts.set(scope, start);
    return start;
  };
  for (const [entry, list] of locations) {
    for (const location of list ?? []) {
      if (!writes.touch(location.expression.slots)) continue;
      // A lone expression begins with its scope. What is written before that is the variable's value.
      const from = location.to === END ? startOf(unit.entries.parents[entry]) : location.from;
      location.doubts = doubtsAbout(location, from, writes);
    }
  }
}
