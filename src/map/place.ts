import { DW_OP } from '../read/dwarf/constants.js';
import type { Operation } from '../read/dwarf/expression.js';

export type PlaceKind = 'register' | 'constant' | 'address' | 'load' | 'add' | 'dwarf' | 'cfa' | 'context';

/** A native DWARF location description that a map gives as it is. */
export interface RawLocation {
  bytes: Uint8Array;
  operations: Operation[];
}

function registersOf({ code, first }: Operation): number[] {
  if (code >= DW_OP.reg0 && code <= DW_OP.reg31) return [code - DW_OP.reg0];
  if (code >= DW_OP.breg0 && code <= DW_OP.breg31) return [code - DW_OP.breg0];
  return code === DW_OP.regx || code === DW_OP.bregx ? [first] : [];
}

const FRAME_OPERATORS: number[] = [DW_OP.fbreg, DW_OP.call_frame_cfa, DW_OP.entry_value, DW_OP.GNU_entry_value];

/** A checked value of the map. Equal places are the same object, so that comparing and caching them is cheap. */
export class Place {
  /** The registers that it reads. */
  readonly registers: readonly number[];
  readonly usesContext: boolean;
  /** Whether it means something only in a frame of the function that it describes. */
  readonly usesFrame: boolean;
  private derived?: Map<number, Place>;

  constructor(
    readonly kind: PlaceKind,
    /** A register's DWARF number, or the offset of a `load` or an `add`. */
    readonly number: number = 0,
    readonly operand?: Place,
    /** The width of a `load` in bytes; 0 leaves it to the value's type. */
    readonly size: number = 0,
    /** Of a constant or an address. */
    readonly bits: bigint = 0n,
    readonly raw?: RawLocation,
  ) {
    this.registers =
      kind === 'register' ? [number] : (operand?.registers ?? raw?.operations.flatMap(registersOf) ?? []);
    this.usesContext = kind === 'context' || operand?.usesContext === true;
    this.usesFrame =
      kind === 'cfa' ||
      this.registers.length > 0 ||
      operand?.usesFrame === true ||
      raw?.operations.some(({ code }) => FRAME_OPERATORS.includes(code)) === true;
    this.derived = undefined;
  }

  /** A `load` from this place plus an offset, or that sum itself. */
  derive(kind: 'load' | 'add', offset: number, size: number = 0): Place {
    const key = offset * 32 + (kind === 'add' ? 31 : size);
    if (!Number.isSafeInteger(key)) return new Place(kind, offset, this, size);
    this.derived ??= new Map();
    let place = this.derived.get(key);
    if (!place) {
      place = new Place(kind, offset, this, size);
      this.derived.set(key, place);
    }
    return place;
  }

  /** The same with `context` spelled out, if it is needed and known. */
  within(context: Place | undefined): Place | undefined {
    if (!this.usesContext) return this;
    if (!this.operand) return context;
    return this.operand.within(context)?.derive(this.kind as 'load' | 'add', this.number, this.size);
  }
}
