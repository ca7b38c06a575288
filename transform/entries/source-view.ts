import type { Entry } from '../../src/read/dwarf/entry.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { tolerate } from '../../src/read/errors.js';
import { IntMap } from '../int-map.js';
import { factsOf, type TypeFacts, UNKNOWN_TYPE } from '../source/types.js';
import { SourceFiles } from './files.js';
import type { UnitWriter } from './unit-writer.js';

/** The forms in which an input entry can stand in the output. */
export const VARIANT = {
  plain: 0,
  /** A function's abstract instance, for the copies that the native compiler inlined. */
  abstract: 1,
  /** A structure that finds itself in linear memory from its guest address. */
  rebased: 2,
  /** A pointer type, or an alias of one, that holds a host address. */
  host: 3,
  /** What only LLDB sees: of a result that it would misread, or of a virtual base. */
  concealed: 4,
} as const;
const VARIANT_COUNT = 5;
export type Variant = (typeof VARIANT)[keyof typeof VARIANT];

/** What one output unit knows of one input unit. It copies what it needs from any, and so refers to no other. */
export class SourceView {
  readonly files: SourceFiles;
  private readonly written = new IntMap();
  private readonly facts = new Map<number, TypeFacts>();

  constructor(
    readonly unit: Unit,
    writer: UnitWriter,
  ) {
    this.files = new SourceFiles(unit, writer);
  }

  /** Where an entry is in the output unit, or -1. */
  find(offset: number, variant: Variant): number {
    return this.written.get((offset - this.unit.offset) * VARIANT_COUNT + variant);
  }

  record(offset: number, variant: Variant, outputOffset: number): void {
    this.written.set((offset - this.unit.offset) * VARIANT_COUNT + variant, outputOffset);
  }

  knownFacts(offset: number): TypeFacts | undefined {
    return this.facts.get(offset);
  }

  /** Of a type, or with `isVariable` of a variable's type. Damage is reported where the entries are copied. */
  factsAbout(entry: Entry, isVariable: boolean): TypeFacts {
    const facts =
      this.facts.get(entry.offset) ?? tolerate(() => factsOf(isVariable ? entry.type : entry), Boolean) ?? UNKNOWN_TYPE;
    this.facts.set(entry.offset, facts);
    return facts;
  }
}
