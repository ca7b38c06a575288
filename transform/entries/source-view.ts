import { DW_AT } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { unlessDamaged } from '../../src/read/errors.js';
import type { ByteWriter } from '../../writer/bytes.js';
import { factsOf, type TypeFacts, UNKNOWN_TYPE } from '../source/types.js';
import type { SourceFiles } from './files.js';
import { Placements } from './placements.js';

/** What one output unit knows of one input unit. It copies what it needs from any, and so refers to no other. */
export class SourceView {
  readonly placements: Placements;
  private readonly facts = new Map<number, TypeFacts>();
  private cachedLanguage: number | undefined = undefined;

  constructor(
    readonly unit: Unit,
    readonly files: SourceFiles,
    info: ByteWriter,
  ) {
    this.placements = new Placements(unit.offset, info);
  }

  get language(): number | undefined {
    this.cachedLanguage ??= this.unit.root.number(DW_AT.language);
    return this.cachedLanguage;
  }

  knownFacts(offset: number): TypeFacts | undefined {
    return this.facts.get(offset);
  }

  /** Of a type, or with `isVariable` of a variable's type. Damage is reported where the entries are copied. */
  factsAbout(entry: Entry, isVariable: boolean): TypeFacts {
    const facts =
      this.facts.get(entry.offset) ?? unlessDamaged(() => factsOf(isVariable ? entry.type : entry)) ?? UNKNOWN_TYPE;
    this.facts.set(entry.offset, facts);
    return facts;
  }
}
