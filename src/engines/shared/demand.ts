import { Cursor } from '../../read/cursor.js';
import { DW_AT, DW_OP, DW_TAG, WASM_LOCATION } from '../../read/dwarf/constants.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { readExpression } from '../../read/dwarf/expression.js';
import { LineTable, ROW } from '../../read/dwarf/lines.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { tolerate } from '../../read/errors.js';
import type { CodeOffset } from '../../read/offsets.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';

const SCOPES: number[] = [DW_TAG.lexical_block, DW_TAG.inlined_subroutine];
const VARIABLES: number[] = [DW_TAG.variable, DW_TAG.formal_parameter];
/** The core meets the same damage, and reports it. */
const ignore = (): void => {};

/** An operand-stack slot that a location reads during `[from, to)`. */
export interface SlotRange {
  slot: number;
  from: CodeOffset;
  to: CodeOffset;
}

/** What one function's locations read. */
export interface BodyDemand {
  locals: Set<number>;
  /** Those of them that a variable's location names. The others are only a frame's base. */
  variables: Set<number>;
  slots: SlotRange[];
}

interface DemandOptions {
  linesOf?: (unit: Unit) => LineTable | undefined;
  /** If not, `stops` stays empty. */
  hasStops?: boolean;
}

/** What a module's debug information asks of the compiled code. Everything else is left to run at full speed. */
export class Demand {
  /** By code offset: 1 where a line, a scope or a location starts or ends. */
  readonly boundaries: Uint8Array;
  /** By code offset: 1 where a debugger may put a breakpoint, or end a step. */
  readonly stops: Uint8Array;
  /** The globals that locations read. */
  readonly globals = new Set<number>();
  private readonly bodies = new Map<Body, BodyDemand>();

  constructor(
    private readonly module: WasmModule,
    units: Unit[],
    { linesOf = decodeLines, hasStops = true }: DemandOptions = {},
  ) {
    this.boundaries = new Uint8Array(module.code.length);
    this.stops = new Uint8Array(hasStops ? module.code.length : 0);

    for (const unit of units) {
      tolerate(() => this.addLines(linesOf(unit)), ignore);
      tolerate(() => this.addEntries(unit), ignore);
    }
  }

  of(body: Body): BodyDemand {
    let demand = this.bodies.get(body);
    if (!demand) {
      demand = { locals: new Set(), variables: new Set(), slots: [] };
      this.bodies.set(body, demand);
    }
    return demand;
  }

  /** A change of column alone is no boundary: V8 itself tells where calls and traps are. */
  private addLines(table: LineTable | undefined): void {
    if (!table) return;
    const { count, addresses, files, lines, flags } = table;
    // While a function's lines fall, as in a constructor, GDB takes them for its prologue. That may end at any row.
    let [opening, lowest] = [0, 0];
    for (let row = 0; row < count; row++) {
      if (row === 0 || flags[row - 1] & ROW.endSequence) opening = lowest = lines[row];
      else if (lines[row] > 0) lowest = lines[row] <= lowest ? lines[row] : 0;
      if (lines[row] > 0 && lowest > 0 && lowest < opening) this.stops[addresses[row]] = 1;
      const sameLine = lines[row] === lines[row - 1] && files[row] === files[row - 1];
      if (flags[row] === 0 && sameLine && !(flags[row - 1] & ROW.endSequence)) continue;
      this.boundaries[addresses[row]] = 1;
      if (lines[row] > 0) this.stops[addresses[row]] = 1;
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
      if (tag === DW_TAG.subprogram) this.addFunction(entry, body);
      else if (VARIABLES.includes(tag)) this.addLocations(entry, DW_AT.location, body);
      else if (SCOPES.includes(tag)) this.addRanges(entry.ranges(), tag === DW_TAG.inlined_subroutine);
      else if (tag === DW_TAG.label) this.addRanges([entry.address(DW_AT.low_pc) ?? 0], true);
    };
    for (let index = 0; index < count; index++) {
      owners.push(index > 0 ? owners[parents[index]] : undefined);
      if (owners[index] || tags[index] === DW_TAG.subprogram) tolerate(() => add(index), ignore);
    }
  }

  /** A debugger enters an inlined call at a range's start, and `finish` leaves it at an end. */
  private addRanges(ranges: CodeOffset[], areStops: boolean): void {
    for (const offset of ranges) {
      this.boundaries[offset] = 1;
      if (areStops) this.stops[offset] = 1;
    }
  }

  private addFunction(subprogram: Entry, body: Body): void {
    this.addLocations(subprogram, DW_AT.frame_base, body);
    // The first parameter says where in memory the result goes.
    const { params, results } = this.module.signature(body.index);
    if (results.length === 0 && params.length > 0 && subprogram.type) this.of(body).locals.add(0);
  }

  private addLocations(entry: Entry, attribute: number, body: Body): void {
    for (const { from, to, bytes, start, end } of entry.locations(attribute)) {
      if (from >= body.end || to <= body.start) continue;
      if (to !== Infinity) this.boundaries[from] = this.boundaries[to] = 1;
      const operations = readExpression(new Cursor(bytes, 'location', start, end), entry.unit);
      for (const { code, first: kind, second: index } of operations) {
        if (code !== DW_OP.WASM_location) continue;
        if (kind === WASM_LOCATION.global || kind === WASM_LOCATION.fixedGlobal) this.globals.add(index);
        else if (kind === WASM_LOCATION.stack) this.addSlot(body, index, to === Infinity ? scopeOf(entry) : [from, to]);
        else {
          this.of(body).locals.add(index);
          if (attribute !== DW_AT.frame_base) this.of(body).variables.add(index);
        }
      }
    }
  }

  private addSlot(body: Body, slot: number, ranges: CodeOffset[]): void {
    for (let i = 0; i < ranges.length; i += 2) this.of(body).slots.push({ slot, from: ranges[i], to: ranges[i + 1] });
  }
}

/** Where an entry's lone expression holds. */
function scopeOf(entry: Entry): CodeOffset[] {
  return (entry.tag === DW_TAG.subprogram ? entry : entry.parent)?.ranges() ?? [];
}

function decodeLines(unit: Unit): LineTable | undefined {
  const { lineHeader } = unit.skeleton ?? unit;
  return lineHeader && new LineTable(lineHeader);
}
