import { DW_AT } from '../../read/dwarf/constants.js';
import { readFrames } from '../../read/dwarf/frames.js';
import { INDEX_SECTIONS } from '../../read/dwarf/indexes.js';
import { LineTable } from '../../read/dwarf/lines.js';
import type { Unit } from '../../read/dwarf/unit.js';
import type { Inflate } from '../../read/elf/reader.js';
import { type InputError, tolerate } from '../../read/errors.js';
import { unitName } from '../entries.js';
import { failIfStrict, type SourceOptions } from '../options.js';
import { Addresses } from './addresses.js';
import { AttributePrinter } from './attributes.js';
import { Filter, type Shown } from './filter.js';
import { tagName } from './labels.js';
import { type Subject, subjectOf } from './subject.js';
import { frameOf, indexRows, lineRows, macrosOf } from './tables.js';
import {
  DUMP_SECTIONS,
  type Dump,
  type DumpEntry,
  type DumpFrame,
  type DumpIndex,
  type DumpLineTable,
  type DumpMacroTable,
  type DumpSection,
  type DumpUnit,
  type LazyDump,
} from './types.js';

export interface DumpOptions extends Omit<SourceOptions, 'prefixMap'> {
  /** The parts to include. The default is all of them. */
  sections?: readonly DumpSection[];
  /** Keeps the entries with this name, qualified name or linkage name, and the lines and frames of their code. */
  name?: string;
  /** Keeps what describes this address: a code offset in Wasm, a host address in ELF. */
  address?: number;
  /** Leaves out offsets, encodings and our version, and counts addresses from their function. */
  stable?: boolean;
  /** @internal Without it, compressed ELF sections are refused. */
  inflate?: Inflate;
}

class Dumper {
  readonly damage: string[];
  private readonly addresses: Addresses;
  private readonly filter: Filter;
  private readonly printer: AttributePrinter;
  private readonly note = (error: InputError): void => {
    this.damage.push(error.message);
  };

  constructor(
    private readonly subject: Subject,
    { name, address, stable = false }: DumpOptions,
  ) {
    this.damage = [...subject.damage];
    this.addresses = new Addresses(subject.symbols, stable);
    this.filter = new Filter(subject.units, subject.symbols, name, address);
    this.printer = new AttributePrinter(this.addresses, subject.heading, this.damage);
  }

  symbols(): Dump['symbols'] {
    return this.addresses.describe(({ address, size }) => this.filter.keepsCode(address, address + size));
  }

  *units(): Generator<DumpUnit> {
    for (const unit of this.subject.units) {
      const entries = this.tolerate(() => this.entries(unit)) ?? [];
      this.printer.labels.forget(unit);
      if (entries.length === 0) continue;
      const { offset, version, addressSize, offsetSize } = unit;
      const header = this.addresses.stable ? {} : { header: { offset, version, addressSize, offsetSize } };
      yield { name: unitName(unit), ...header, entries };
    }
  }

  *lines(): Generator<DumpLineTable> {
    for (const unit of this.subject.units) {
      // Split units and type units only borrow a table.
      const header = !unit.skeleton && !unit.isTypeUnit && this.tolerate(() => unit.lineHeader);
      if (!header) continue;
      const table = new LineTable(header);
      if (table.damage) this.damage.push(table.damage);
      const rows = lineRows(table, this.addresses, this.filter);
      if (rows.length > 0) yield { unit: unitName(unit), rows };
    }
  }

  *macros(): Generator<DumpMacroTable> {
    for (const unit of this.subject.units) {
      const macros = this.tolerate(() => macrosOf(unit, this.filter));
      if (macros?.length) yield { unit: unitName(unit), macros };
    }
  }

  indexes(): DumpIndex[] {
    const files = new Set(this.subject.units.map(({ dwarf }) => dwarf));
    return [...files].flatMap((dwarf) =>
      INDEX_SECTIONS.flatMap((section) => {
        const rows: DumpIndex['rows'] = [];
        this.tolerate(() => {
          for (const row of indexRows(dwarf, section, this.filter)) rows.push(row);
        });
        return rows.length > 0 ? { section, rows } : [];
      }),
    );
  }

  frames(): DumpFrame[] {
    const { image } = this.subject;
    if (!image) return [];
    const descriptions = (['.debug_frame', '.eh_frame'] as const).flatMap((name) => {
      const section = image.section(name);
      const address = section?.addr;
      // The pointers of `.eh_frame` count from its own address, which only a linked file knows.
      const bytes =
        section && (name === '.debug_frame' || address) && this.tolerate(() => image.contents(section, image.inflate));
      return bytes ? readFrames(bytes, name, { address, onDamage: this.note }) : [];
    });
    const kept = descriptions.filter(({ address, size }) => this.filter.keepsCode(address, address + size));
    return this.addresses
      .order(kept, ({ address }) => address)
      .flatMap((description) => this.tolerate(() => frameOf(description, this.addresses, image.arch)) ?? []);
  }

  private entries(unit: Unit): DumpEntry[] {
    const { count, parents, damage } = unit.entries;
    if (damage) this.damage.push(damage);
    const selection = this.filter.entries(unit);
    const depths = new Uint16Array(count);
    const entries: DumpEntry[] = [];
    for (let index = 0; index < count; index++) {
      depths[index] = index === 0 ? 0 : depths[parents[index]] + 1;
      const shown = selection ? selection.get(index) : 'whole';
      if (shown) entries.push(this.entry(unit, index, depths[index], shown));
    }
    return entries;
  }

  private entry(unit: Unit, index: number, depth: number, shown: Shown): DumpEntry {
    const entry = unit.entry(index);
    const attributes = this.printer.print(entry, shown === 'outline' ? DW_AT.name : undefined);
    const result: DumpEntry = { depth, tag: tagName(entry.tag), attributes };
    if (!this.addresses.stable) result.offset = entry.offset;
    const ordinal = this.printer.labels.ordinal(entry);
    if (ordinal) result.ordinal = ordinal;
    return result;
  }

  private tolerate<T>(read: () => T): T | undefined {
    return tolerate(read, this.note);
  }
}

/** Like `dump`, for output that may be too large to hold. It leaves `strict` to the caller. */
export function dumpLazily(bytes: Uint8Array, options: DumpOptions = {}): LazyDump {
  const { sections = DUMP_SECTIONS, stable = false } = options;
  const subject = subjectOf(bytes, options, stable, options.inflate);
  const dumper = new Dumper(subject, options);
  return {
    ...subject.heading,
    stable,
    ...(sections.includes('symbols') && { symbols: dumper.symbols() }),
    ...(sections.includes('info') && { units: dumper.units() }),
    ...(sections.includes('lines') && { lines: dumper.lines() }),
    ...(sections.includes('macros') && { macros: dumper.macros() }),
    ...(sections.includes('indexes') && !stable && { indexes: dumper.indexes() }),
    ...(sections.includes('frames') && { frames: dumper.frames() }),
    damage: dumper.damage,
  };
}

/** The debug information of a Wasm module, of a component's core module or of an ELF file, as plain data. */
export function dump(bytes: Uint8Array, options: DumpOptions = {}): Dump {
  const result = dumpLazily(bytes, options);
  if (result.units) result.units = [...result.units];
  if (result.lines) result.lines = [...result.lines];
  if (result.macros) result.macros = [...result.macros];
  failIfStrict(result.damage, options);
  return result as Dump;
}
