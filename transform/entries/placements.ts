import type { ByteWriter } from '../../writer/bytes.js';
import { IntMap } from '../int-map.js';

/** The forms in which an input entry can stand in the output. */
export const VARIANT = {
  plain: 0,
  /** A function's abstract instance, for the copies that the native compiler inlined. */
  abstract: 1,
  /** A structure that finds itself in linear memory from its guest address. */
  rebased: 2,
  /** A pointer type, or an alias of one, that holds a host address. */
  host: 3,
  /** What only LLDB sees: of a result that it would misread, of a virtual base, or of a captured `this`. */
  concealed: 4,
} as const;
const VARIANT_COUNT = 5;
export type Variant = (typeof VARIANT)[keyof typeof VARIANT];

const UNKNOWN = -1;
/** Turns the position of a waiting reference into a link, which is below `UNKNOWN`, and back. */
const flip = (value: number): number => -2 - value;

/**
 * Where one input unit's entries are in one output unit. References to an entry that is not there yet form a chain
 * through their own bytes, and are filled in when it comes.
 */
export class Placements {
  private readonly positions = new IntMap();

  constructor(
    private readonly unitOffset: number,
    private readonly info: ByteWriter,
  ) {}

  has(offset: number, variant: Variant): boolean {
    return this.positions.get(this.keyOf(offset, variant)) >= 0;
  }

  /** Writes a reference, and says whether it is the first to wait for that entry. */
  refer(offset: number, variant: Variant): boolean {
    const key = this.keyOf(offset, variant);
    const known = this.positions.get(key);
    if (known < 0) this.positions.exchange(key, flip(this.info.length));
    this.info.u32(known);
    return known === UNKNOWN;
  }

  record(offset: number, variant: Variant, position: number): void {
    const { info } = this;
    for (let link = this.positions.exchange(this.keyOf(offset, variant), position); link < UNKNOWN; ) {
      const site = flip(link);
      link = info.i32At(site);
      info.patchU32(site, position);
    }
  }

  private keyOf(offset: number, variant: Variant): number {
    return (offset - this.unitOffset) * VARIANT_COUNT + variant;
  }
}
