// Names a unit by all that its marking and translation read, less what a linker changes when another unit does: where
// its code and data lie, the numbers of functions and types, and offsets into the sections that units share.
import type { Program } from '../../../../transform/source/program.js';
import { ByteWriter } from '../../../../writer/bytes.js';
import { Cursor } from '../../../read/cursor.js';
import type { Abbreviation } from '../../../read/dwarf/abbreviations.js';
import { Attributes } from '../../../read/dwarf/attributes.js';
import { DW_AT, DW_FORM, DW_OP } from '../../../read/dwarf/constants.js';
import { readExpression } from '../../../read/dwarf/expression.js';
import type { Unit } from '../../../read/dwarf/unit.js';
import { InputError, unlessDamaged } from '../../../read/errors.js';
import type { CodeOffset } from '../../../read/offsets.js';
import { lowerBound } from '../../../read/search.js';
import type { Body } from '../../../read/wasm/module.js';
import { newHash } from '../../../system/cache.js';
import { writeUnlinkedCode } from './unlinked-code.js';

export interface UnitKey {
  key: string;
  /** The addresses in linear memory that its locations name, in an order that the key fixes. */
  statics: number[];
  /** For each of its bodies, where the linker's fields are. */
  fields: CodeOffset[][];
}

const READ = { bytes: 0, string: 1, address: 2, locations: 3, expression: 4, nothing: 5 } as const;
/** What these lead to is read through them. */
const FOLLOWED: number[] = [
  ...[DW_AT.ranges, DW_AT.stmt_list, DW_AT.str_offsets_base],
  ...[DW_AT.addr_base, DW_AT.rnglists_base, DW_AT.loclists_base],
];
const INDEXED_CONSTANTS: number[] = [DW_OP.constx, DW_OP.GNU_const_index];
const INDEXED_ADDRESSES: number[] = [DW_OP.addrx, DW_OP.GNU_addr_index];
/** By a byte of an expression: 1 if it may be an operator with an address. */
const MAY_MOVE = new Uint8Array(256);
for (const code of [DW_OP.addr, ...INDEXED_ADDRESSES, ...INDEXED_CONSTANTS]) MAY_MOVE[code] = 1;
/** From here on, an address is a linker's mark or a 64-bit one. */
const FIRST_FIXED_ADDRESS = 2 ** 32 - 2;
/** A function's description may start at its size field. */
const MAX_SIZE_FIELD = 5;

function refuse(): never {
  throw new InputError('the unit depends on more than a key covers');
}

function planFor({ specs, classes, hasIndirect }: Abbreviation): number[] {
  if (hasIndirect) refuse();
  return specs.map(({ name, form }, slot) => {
    const formClass = classes[slot];
    if (name === DW_AT.location || name === DW_AT.frame_base) return READ.locations;
    if (FOLLOWED.includes(name)) return READ.nothing;
    if (formClass === 'sectionOffset' || formClass === 'supplementary' || name === DW_AT.macro_info) refuse();
    if (form === DW_FORM.ref_addr || form === DW_FORM.ref_sig8) refuse();
    if (formClass === 'string') return READ.string;
    if (formClass === 'address') return READ.address;
    return formClass === 'expression' ? READ.expression : READ.bytes;
  });
}

class KeyWriter {
  readonly statics = new Map<number, number>();
  private readonly hash = newHash();
  private readonly out = new ByteWriter();
  private readonly ends: Uint32Array;

  constructor(
    private readonly program: Program,
    private readonly unit: Unit,
    private readonly bodies: Body[],
  ) {
    this.ends = Uint32Array.from(bodies, ({ end }) => end);
  }

  digest(context: string): string {
    return this.hash.update(this.out.view()).update(context).digest('base64');
  }

  entries(): void {
    const { unit, out } = this;
    const { count, offsets, ends, damage } = unit.entries;
    if (damage || unit.skeleton) refuse();
    this.json([unit.version, unit.addressSize, unit.offsetSize, count, unit.lineHeader?.directories]);
    this.json(unit.lineHeader?.files);
    const plans = new Map<Abbreviation, { id: number; reads: number[] }>();
    const reader = new Attributes();
    for (let index = 0; index < count; index++) {
      const { abbreviation } = reader.read(unit, offsets[index]);
      let plan = plans.get(abbreviation);
      out.uleb(plan?.id ?? 0).uleb(offsets[index] - unit.offset);
      out.uleb(ends[index] - index);
      if (!plan) {
        plan = { id: plans.size + 1, reads: planFor(abbreviation) };
        plans.set(abbreviation, plan);
        this.json([abbreviation.tag, abbreviation.hasChildren, abbreviation.specs]);
      }
      for (let slot = 0; slot < plan.reads.length; slot++) this.attribute(index, reader, slot, plan.reads[slot]);
      if (!abbreviation.hasCode) continue;
      const ranges = unit.entry(index).ranges();
      out.uleb(ranges.length);
      for (const offset of ranges) this.codeOffset(offset);
    }
  }

  /** Gives the linker's fields. */
  body(body: Body): CodeOffset[] {
    const { program, unit, out } = this;
    const subprogram = program.describe(body)?.subprogram;
    this.json([
      subprogram && subprogram.offset - unit.offset,
      subprogram?.name ?? program.module.functionName(body.index),
    ]);
    const fields = writeUnlinkedCode(out, program.module, body);
    this.rows(body);
    this.hash.update(out.view());
    out.length = 0;
    return fields;
  }

  /** With the row before them, which may reach into the body. */
  private rows(body: Body): void {
    const { out } = this;
    const table = this.program.lines(this.unit);
    if (!table) return;
    if (table.damage) refuse();
    const { addresses, count } = table;
    const covering = table.rowAt(body.start);
    const first = covering >= 0 ? covering : lowerBound(addresses, body.start, 0, count);
    const end = lowerBound(addresses, body.end, first, count);
    out.uleb(end - first);
    for (let row = first; row < end; row++) out.sleb(addresses[row] - body.start);
    for (const column of [table.files, table.lines, table.columns, table.discriminators, table.flags]) {
      const size = column.BYTES_PER_ELEMENT;
      out.bytes(new Uint8Array(column.buffer, column.byteOffset + first * size, (end - first) * size));
    }
  }

  private attribute(index: number, reader: Attributes, slot: number, read: number): void {
    const { unit, out } = this;
    const { bytes } = unit.cursor;
    const { name, form } = reader.abbreviation.specs[slot];
    if (read === READ.bytes) out.copy(bytes, reader.start(slot), reader.end(slot));
    else if (read === READ.string) {
      const text = unit.stringCursor(form, reader.value(slot));
      out.copy(text.bytes, text.skipCString(), text.pos);
    } else if (read === READ.address) this.codeOffset(unit.address(form, reader.value(slot)));
    else if (read === READ.expression) this.expression(bytes, reader.value(slot), reader.end(slot));
    else if (read === READ.locations) {
      const locations = unit.entry(index).locations(name);
      out.uleb(locations.length);
      for (const { from, to, bytes, start, end } of locations) {
        this.codeOffset(from);
        this.codeOffset(to);
        this.expression(bytes, start, end);
      }
    }
  }

  /** Of an offset in another unit's code, all that counts is which of this unit's bodies it lies between. */
  private codeOffset(offset: CodeOffset): void {
    if (!this.unit.dwarf.isLive(offset)) {
      this.out.u8(offset === Infinity ? 0 : offset < 2 ? 1 : 2);
      return;
    }
    const position = lowerBound(this.ends, offset);
    const distance = position < this.bodies.length ? offset - this.bodies[position].start : 0;
    this.out.uleb(3 + position).sleb(Math.max(distance, -MAX_SIZE_FIELD - 1));
  }

  private expression(bytes: Uint8Array, start: number, end: number): void {
    const { unit, out, statics } = this;
    let at = start;
    while (at < end && !MAY_MOVE[bytes[at]]) at++;
    out.uleb(end - start);
    if (at === end) {
      out.copy(bytes, start, end);
      return;
    }
    for (const { code, first, start: from, end: to } of readExpression(
      new Cursor(bytes, 'location', start, end),
      unit,
    )) {
      if (!MAY_MOVE[code]) {
        out.copy(bytes, from, to);
        continue;
      }
      const value = code === DW_OP.addr ? first : unit.indexedAddress(first);
      const moves = value > 0 && value < FIRST_FIXED_ADDRESS && !INDEXED_CONSTANTS.includes(code);
      if (moves && !statics.has(value)) statics.set(value, statics.size);
      out.u8(code).u8(Number(moves));
      out.uleb(moves ? (statics.get(value) as number) : value);
    }
  }

  private json(value: unknown): void {
    this.out.cString(JSON.stringify(value ?? null));
  }
}

/**
 * `bodies` are those that the unit describes, in order, and `context` names what all units depend on. A unit has no key
 * if it is damaged or split, has macros, or refers to another unit's entries.
 */
export function unitKey(program: Program, unit: Unit, bodies: Body[], context: string): UnitKey | undefined {
  return unlessDamaged(() => {
    const writer = new KeyWriter(program, unit, bodies);
    writer.entries();
    const fields = bodies.map((body) => writer.body(body));
    return { key: writer.digest(context), statics: [...writer.statics.keys()], fields };
  });
}
