import { Cursor } from '../../read/cursor.js';
import { DW_AT, DW_OP, DW_TAG, WASM_LOCATION } from '../../read/dwarf/constants.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { readExpression } from '../../read/dwarf/expression.js';
import { LineTable, ROW } from '../../read/dwarf/lines.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { tolerate } from '../../read/errors.js';
import type { CodeOffset } from '../../read/offsets.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';

/** A slot's bit in `Demand.slots`. The deepest slots share one. */
export const slotBit = (slot: number): number => 1 << Math.min(slot, 31);

const SCOPES: number[] = [DW_TAG.lexical_block, DW_TAG.inlined_subroutine];
const VARIABLES: number[] = [DW_TAG.variable, DW_TAG.formal_parameter];
/** The core meets the same damage, and reports it. */
const ignore = (): void => {};

/** What a module's debug information asks of the compiled code. Everything else is left to run at full speed. */
export class Demand {
  /** By code offset: 1 where a line, a scope or a location starts or ends. */
  readonly boundaries: Uint8Array;
  /** By code offset: a bit for each operand-stack slot that a location reads. */
  readonly slots: Uint32Array;
  /** The locals that each body's locations read. */
  readonly locals = new Map<Body, Set<number>>();
  readonly readsStack = new Set<Body>();
  readonly globals = new Set<number>();

  constructor(
    private readonly module: WasmModule,
    units: Unit[],
  ) {
    this.boundaries = new Uint8Array(module.code.length);
    this.slots = new Uint32Array(module.code.length);
    for (const unit of units) {
      tolerate(() => this.addLines(unit.skeleton ?? unit), ignore);
      tolerate(() => this.addEntries(unit), ignore);
    }
  }

  /** A change of column alone is no boundary: V8 itself tells where calls and traps are. */
  private addLines({ lineHeader }: Unit): void {
    if (!lineHeader) return;
    const { count, addresses, files, lines, flags } = new LineTable(lineHeader);
    for (let row = 0; row < count; row++) {
      const sameLine = lines[row] === lines[row - 1] && files[row] === files[row - 1];
      if (flags[row] !== 0 || !sameLine || flags[row - 1] & ROW.endSequence) this.boundaries[addresses[row]] = 1;
    }
  }

  private addEntries(unit: Unit): void {
    const { count, tags, parents } = unit.entries;
    const owners: (Body | undefined)[] = [];
    const add = (index: number): void => {
      const tag = tags[index];
      if (tag === DW_TAG.subprogram) {
        // Its range may start at the size field, but its last byte is in the body.
        owners[index] = this.module.bodyAt((unit.entry(index).ranges()[1] ?? 0) - 1);
      }
      const body = owners[index];
      if (!body) return;
      const entry = unit.entry(index);
      if (tag === DW_TAG.subprogram) this.addLocations(entry, DW_AT.frame_base, body);
      else if (VARIABLES.includes(tag)) this.addLocations(entry, DW_AT.location, body);
      else if (SCOPES.includes(tag)) for (const offset of entry.ranges()) this.boundaries[offset] = 1;
      else if (tag === DW_TAG.label) this.boundaries[entry.address(DW_AT.low_pc) ?? 0] = 1;
    };
    for (let index = 0; index < count; index++) {
      owners.push(index > 0 ? owners[parents[index]] : undefined);
      if (owners[index] || tags[index] === DW_TAG.subprogram) tolerate(() => add(index), ignore);
    }
  }

  private addLocations(entry: Entry, attribute: number, body: Body): void {
    for (const location of entry.locations(attribute)) {
      const from = Math.max(location.from, body.start);
      const to = Math.min(location.to, body.end);
      if (from >= to) continue;
      this.boundaries[from] = this.boundaries[to] = 1;
      const cursor = new Cursor(location.bytes, 'location', location.start, location.end);
      for (const { code, first: kind, second: index } of readExpression(cursor, entry.unit)) {
        if (code !== DW_OP.WASM_location) continue;
        if (kind === WASM_LOCATION.stack) this.addSlot(body, index, from, to);
        else if (kind === WASM_LOCATION.global || kind === WASM_LOCATION.fixedGlobal) this.globals.add(index);
        else this.locals.set(body, (this.locals.get(body) ?? new Set<number>()).add(index));
      }
    }
  }

  private addSlot(body: Body, slot: number, from: CodeOffset, to: CodeOffset): void {
    this.readsStack.add(body);
    for (let offset = from; offset < to; offset++) this.slots[offset] |= slotBit(slot);
  }
}
