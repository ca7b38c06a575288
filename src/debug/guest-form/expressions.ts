// Expressions of the host form, as the guest form has them. `transform/expression/` writes both.
import { guestForm } from '../../../transform/pointers/guest.js';
import { ByteWriter } from '../../../writer/bytes.js';
import { SectionWriter } from '../../../writer/section.js';
import { artifactCursor } from '../../native/elf.js';
import { DW_OP } from '../../read/dwarf/constants.js';
import { readExpression } from '../../read/dwarf/expression.js';
import type { LocationEntry } from '../../read/dwarf/lists.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { floorIndex } from '../../read/search.js';

/** An expression as its operations, each a string with one character for each byte. */
export type Operations = string[];

/** A location list's entry. */
export interface Ranged {
  from: number;
  to: number;
  operations: Operations;
}

const op = (...bytes: number[]): string => String.fromCharCode(...bytes);
const textOf = (bytes: Uint8Array, start: number, end: number): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset + start, end - start).toString('latin1');

const announcement = new SectionWriter();
guestForm.writeDisplacement(announcement);
const ANNOUNCE = textOf(announcement.view(), 0, announcement.length);

/** A host pointer is `address`, then these around the base. */
const BEFORE_BASE = op(DW_OP.dup, DW_OP.lit0, DW_OP.ne);
const AFTER_BASE = op(DW_OP.mul, DW_OP.plus, DW_OP.stack_value);
const BASE_CONSUMERS = [op(DW_OP.plus), op(DW_OP.minus)];
const BRANCHES: number[] = [DW_OP.bra, DW_OP.skip];

export function operationsOf(
  { bytes, start, end }: Pick<LocationEntry, 'bytes' | 'start' | 'end'>,
  unit: Unit,
): Operations {
  const cursor = artifactCursor(bytes.subarray(0, end), 'an expression', start);
  return readExpression(cursor, unit).map((operation) => textOf(bytes, operation.start, operation.end));
}

export const bytesOf = (operations: Operations): Uint8Array => Buffer.from(operations.join(''), 'latin1');

/** `changed` has an item for each of `original`. Gives it with its branches leading where they did. */
function withBranchesMended(original: Operations, changed: Operations): Operations {
  const lengthOf = (operations: Operations, count: number): number => operations.slice(0, count).join('').length;
  return changed.map((operation, index) => {
    if (!BRANCHES.includes(operation.charCodeAt(0))) return operation;
    const target = lengthOf(original, index + 1) + Buffer.from(operation, 'latin1').readInt16LE(1);
    const landing = [...original.keys(), original.length].find((count) => lengthOf(original, count) === target);
    const distance = lengthOf(changed, landing ?? 0) - lengthOf(changed, index + 1);
    return operation[0] + textOf(new ByteWriter().u16(distance).view(), 0, 2);
  });
}

/** Converts the expressions of one module. */
export class ExpressionConverter {
  /** Each way to compute the memory's base. */
  private readonly bases = new Set<string>();
  private readonly starts: number[];
  private readonly longestBase: number;
  private readonly pointerLoad: string;

  /** `memory` is the location of the memory's first byte, which is 0 plus the base. */
  constructor(
    private readonly memory: Ranged[],
    pointerSize: number,
  ) {
    for (const entry of memory) this.bases.add(this.baseIn(entry));
    this.starts = memory.map(({ from }) => from);
    this.longestBase = memory.reduce((most, { operations }) => Math.max(most, operations.length), 0);
    this.pointerLoad = pointerSize === 8 ? op(DW_OP.deref) : op(DW_OP.deref_size, pointerSize);
  }

  /** Gives the same array if nothing has to change. */
  convert(operations: Operations): Operations {
    const test = operations.slice(-3).join('') === AFTER_BASE ? operations.lastIndexOf(BEFORE_BASE[0]) : -1;
    if (test < 0 || operations.slice(test, test + 3).join('') !== BEFORE_BASE) return this.announcing(operations);
    const [address, base] = [operations.slice(0, test), operations.slice(test + 3, -3).join('')];
    const announced = this.announcing(address);
    // What the host form loaded is the variable itself, which can then be assigned to and watched.
    const place = address.at(-1) === this.pointerLoad ? announced.slice(0, -1) : [...announced, op(DW_OP.stack_value)];
    return announced === address ? [this.naming(base), ...place] : place;
  }

  /** For a value outside linear memory that may hold pointers. Reading it must tell the relay which memory they mean. */
  withMemoryNamed({ from, to, operations }: Ranged): Ranged[] {
    const parts: Ranged[] = [];
    for (let index = floorIndex(this.starts, from), at = from; at < to; index++) {
      const known = this.memory[index];
      const next = Math.min(to, this.starts[index + 1] ?? to);
      const knownEnd = Math.max(at, Math.min(next, known?.to ?? at));
      if (at < knownEnd)
        parts.push({ from: at, to: knownEnd, operations: [this.naming(this.baseIn(known)), ...operations] });
      if (knownEnd < next) parts.push({ from: knownEnd, to: next, operations });
      at = next;
    }
    return parts;
  }

  private baseIn({ operations }: Ranged): string {
    return operations.slice(1, -1).join('');
  }

  /** Another base is a call of the unit's procedure, whose own location announces it. */
  private naming(base: string): string {
    return base + (this.bases.has(base) ? ANNOUNCE : '') + op(DW_OP.drop);
  }

  private announcing(operations: Operations): Operations {
    const changed = operations.map((operation, index) =>
      BASE_CONSUMERS.includes(operations[index + 1]) && this.endsBase(operations, index)
        ? operation + ANNOUNCE
        : operation,
    );
    return changed.every((it, index) => it === operations[index])
      ? operations
      : withBranchesMended(operations, changed);
  }

  private endsBase(operations: Operations, last: number): boolean {
    let tail = '';
    for (let index = last; index > 0 && index > last - this.longestBase; index--) {
      tail = operations[index] + tail;
      if (this.bases.has(tail)) return true;
    }
    return false;
  }
}
