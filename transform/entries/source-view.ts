import type { Entry } from '../../src/read/dwarf/entry.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { tolerate } from '../../src/read/errors.js';
import { factsOf, type TypeFacts, UNKNOWN_TYPE } from '../source/types.js';
import { SourceFiles } from './files.js';
import { Placements } from './placements.js';
import type { UnitWriter } from './unit-writer.js';

/** What one output unit knows of one input unit. It copies what it needs from any, and so refers to no other. */
export class SourceView {
  readonly files: SourceFiles;
  readonly placements: Placements;
  private readonly facts = new Map<number, TypeFacts>();

  constructor(
    readonly unit: Unit,
    writer: UnitWriter,
  ) {
    this.files = new SourceFiles(unit, writer);
    this.placements = new Placements(unit.offset, writer.job.output.info);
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
