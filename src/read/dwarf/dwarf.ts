import { Cursor } from '../cursor.js';
import { type InputKind, tolerate } from '../errors.js';
import { floorIndex } from '../search.js';
import { AbbreviationReader, type AbbreviationTable } from './abbreviations.js';
import { Attributes } from './attributes.js';
import type { Encoding } from './forms.js';
import { Unit } from './unit.js';

/** Linkers mark dropped code with -1 or -2. */
const TOMBSTONE_32 = 2 ** 32 - 2;
const TOMBSTONE_64 = 2 ** 63;

/** One file's DWARF sections, by their plain names (`.debug_info`, also in a `.dwo`). Only headers are read at first. */
export class Dwarf {
  /** The units of `.debug_info`, then those of `.debug_types`. */
  readonly units: Unit[];
  /** Why some units could not be read. */
  readonly damage: string[] = [];
  /** Type units by signature. Another file's may be added, for references to find. */
  readonly typeUnits = new Map<bigint, Unit>();
  /** Spares `Entry` from decoding an entry once for each question about it. */
  readonly lastDecoded = new Attributes();
  /** The texts of `.debug_str` that have been decoded, by offset. */
  readonly strings = new Map<number, string>();
  /** Corrects the ranges and line rows of a rewriter that miscounted. */
  codeShift = 0;
  private readonly infoOffsets: number[];
  private readonly abbreviationReaders = new Map<string, AbbreviationReader>();

  constructor(
    readonly sections: ReadonlyMap<string, Uint8Array>,
    /** `module` for Wasm DWARF, `artifact` for native. */
    readonly input: InputKind = 'module',
    /** Whether native code at 0 or 1 is what a linker discarded. In an object or a JIT's image, it may be real. */
    private readonly isLinked: boolean = false,
  ) {
    const info = this.readUnits('.debug_info');
    this.infoOffsets = info.map((unit) => unit.offset);
    this.units = info.concat(this.readUnits('.debug_types'));
    for (const unit of this.units) {
      if (unit.isTypeUnit && unit.signature !== undefined) this.typeUnits.set(unit.signature, unit);
    }
  }

  /** Whether a code address is real. No Wasm body starts below 2, and old linkers put dropped code there. */
  isLive(address: number): boolean {
    if (this.input === 'module') return address > 1 && address < TOMBSTONE_32;
    return address < TOMBSTONE_64 && (address > 1 || !this.isLinked);
  }

  /** The unit that holds a `.debug_info` offset. */
  unitAt(offset: number): Unit | undefined {
    return this.units[floorIndex(this.infoOffsets, offset)];
  }

  typeUnit(signature: bigint): Unit | undefined {
    return this.typeUnits.get(signature);
  }

  abbreviationsAt(offset: number, encoding: Encoding & Pick<Unit, 'open'>): AbbreviationTable {
    const key = `${encoding.version} ${encoding.addressSize} ${encoding.offsetSize}`;
    const reader = this.abbreviationReaders.get(key) ?? new AbbreviationReader(encoding);
    this.abbreviationReaders.set(key, reader);
    return reader.tableAt(encoding.open('.debug_abbrev', offset));
  }

  private readUnits(name: string): Unit[] {
    const bytes = this.sections.get(name) ?? new Uint8Array();
    const cursor = new Cursor(bytes, name, 0, bytes.length, this.input);
    const units: Unit[] = [];
    while (!cursor.done) {
      const start = cursor.pos;
      const unit = tolerate(
        () => new Unit(this, cursor),
        (error) => this.damage.push(error.message),
      );
      if (unit) units.push(unit);
      // With no length to trust, there is no way to find the next unit.
      else if (cursor.pos <= start + 12) break;
    }
    return units;
  }
}
