import { REGISTERS } from '../../map/registers.js';
import type { MapFunction } from '../../map/types.js';
import { type ElfFile, STT } from '../../native/elf.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { filePath } from '../../read/dwarf/line-header.js';
import { LineTable } from '../../read/dwarf/lines.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { declaringFile, type NativeDefinition } from './definitions.js';
import { mapFunction, type Tally } from './functions.js';
import type { Match } from './match.js';
import type { Translation } from './match-body.js';
import type { Rows } from './positions.js';
import { inlinedGuests, ScopeTree } from './scopes.js';
import type { Program } from './sources.js';

/** A wrapper for an export or a table entry, and the C function that it calls. */
export interface Forwarder {
  definition: NativeDefinition;
  target: string;
}

/** Composes the C compiler's DWARF with the correspondence between C and Wasm, one native function at a time. */
export class Composition {
  readonly functions: MapFunction[] = [];
  readonly forwarders: Forwarder[] = [];
  /** Guest functions, which get source-level DWARF, and wasm2c's helpers, which a debugger should pass over. */
  readonly retired: NativeDefinition[] = [];
  /** Functions that have guest code inlined in them, but stay described as C. */
  readonly mixed: string[] = [];
  readonly tally: Tally = { optimized: 0, dropped: 0 };
  private readonly targets: Map<string, string | undefined>;
  private readonly rows = new Map<Unit, Rows>();
  private readonly taken = new Set<number>();

  constructor(
    private readonly elf: ElfFile,
    readonly program: Program,
    private readonly match: Match,
    definitions: NativeDefinition[],
  ) {
    const generated = [...program.sources.values()].flatMap(({ functions }) => functions);
    this.targets = new Map(generated.map(({ name, target }) => [name, target]));
    for (const definition of definitions) if (definition.ranges.length > 0) this.add(definition);
    this.joinSplitParts();
    this.functions.sort((a, b) => Number(a.address) - Number(b.address));
  }

  /** Whether every variable has one home, which is always up to date. */
  get isExact(): boolean {
    return this.tally.optimized === 0;
  }

  private readonly translationOf = (entry: Entry): Translation | undefined => {
    const translation = this.match.translations.get(entry.name ?? '');
    return translation && this.program.sources.has(declaringFile(entry).file) ? translation : undefined;
  };

  private add(definition: NativeDefinition): void {
    const { entry, name, file } = definition;
    // With several outputs, the helpers are defined in the header that they share.
    const isGenerated = this.program.sources.has(file) || this.isSharedHeader(file);
    const guests = this.translationOf(entry) ? [entry] : inlinedGuests(entry, this.translationOf);
    const target = isGenerated ? this.targets.get(name) : undefined;
    if (guests[0] === entry || (target && guests.length === 1)) this.addGuest(definition, guests[0]);
    else if (guests.length > 0) this.mixed.push(name);
    else if (target) this.forwarders.push({ definition, target });
    else if (isGenerated) this.retired.push(definition);
  }

  private isSharedHeader(file: string): boolean {
    return file.endsWith('-impl.h') && this.program.sources.has(file.replace(/-impl\.h$/, '_0.c'));
  }

  private addGuest(definition: NativeDefinition, root: Entry): void {
    const { entry: subprogram, ranges } = definition;
    this.retired.push(definition);
    // A linker that folds identical functions leaves them all described at one address.
    if (this.taken.has(ranges[0])) return;
    this.taken.add(ranges[0]);
    const tree = new ScopeTree(root, this.translationOf(root) as Translation, this.translationOf);
    const compiled = { subprogram, ranges, tree, rows: this.rowsOf(subprogram.unit) };
    this.functions.push(...mapFunction(compiled, REGISTERS[this.elf.arch], this.tally));
  }

  private rowsOf(unit: Unit): Rows {
    let rows = this.rows.get(unit);
    if (rows) return rows;
    const header = unit.lineHeader ?? unit.cursor.fail('the unit has no line table', unit.offset);
    const table = new LineTable(header);
    if (table.damage) unit.cursor.fail(table.damage, unit.offset);
    const sources = header.files.map((_, index) => this.program.sources.get(filePath(header, index) ?? ''));
    rows = { table, isIn: (row, scope) => sources[table.files[row]] === scope.translation.source };
    this.rows.set(unit, rows);
    return rows;
  }

  /** GCC splits a function's cold paths into `NAME.part.N`, which is no place for a breakpoint on the function. */
  private joinSplitParts(): void {
    const parts = this.elf.symbols.filter(({ name, type }) => type === STT.func && name.includes('.part.'));
    const addresses = new Set<unknown>(parts.map(({ value }) => value));
    const isSplit = ({ address, partOf }: MapFunction): boolean => addresses.has(partOf ?? address);
    const heads = this.functions.filter((entry) => entry.partOf === undefined && !isSplit(entry));
    const entries = new Map(heads.map(({ index, address }) => [index, address]));
    for (const entry of this.functions) {
      if (isSplit(entry) && entries.has(entry.index)) entry.partOf = entries.get(entry.index);
    }
  }
}
