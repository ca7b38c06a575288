import { Cursor } from '../cursor.js';

type Sections = ReadonlyMap<string, Uint8Array>;

/** The sections by their `DW_SECT` numbers, from 1, in GNU's version 2 and in DWARF 5 (section 7.3.5.3). */
const COLUMNS: Record<number, string[] | undefined> = {
  2: ['info', 'types', 'abbrev', 'line', 'loc', 'str_offsets', 'macinfo', 'macro'],
  5: ['info', '', 'abbrev', 'line', 'loclists', 'str_offsets', 'macro', 'rnglists'],
};
const MAX_COLUMNS = 16;

/** The `.debug_cu_index` or `.debug_tu_index` of a `.dwp`. */
export class PackageIndex {
  private readonly rows = new Map<bigint, number>();
  private readonly columns: (string | undefined)[] = [];
  private readonly cursor: Cursor;
  private readonly offsets: number = 0;
  private readonly sizes: number = 0;

  constructor(
    private readonly sections: Sections,
    name: string,
  ) {
    const cursor = new Cursor(sections.get(name) ?? new Uint8Array(), name);
    this.cursor = cursor;
    if (cursor.done) return;
    const names = COLUMNS[cursor.u32()] ?? cursor.fail('unknown version of the index', 0);
    const [columnCount, unitCount, slotCount] = [cursor.u32(), cursor.u32(), cursor.u32()];
    if (columnCount > MAX_COLUMNS) cursor.fail(`the index has ${columnCount} columns`, 4);
    const signatures = cursor.limit(slotCount * 8);
    while (!signatures.done) {
      const signature = signatures.bigU64();
      const row = cursor.u32();
      if (row > 0 && row <= unitCount) this.rows.set(signature, row - 1);
    }
    for (let i = 0; i < columnCount; i++) this.columns.push(names[cursor.u32() - 1]);
    this.offsets = cursor.skip(unitCount * columnCount * 4);
    this.sizes = cursor.skip(unitCount * columnCount * 4);
  }

  get ids(): bigint[] {
    return [...this.rows].sort(([, a], [, b]) => a - b).map(([id]) => id);
  }

  /** The sections as they were in the `.dwo` file that held the unit with this id or signature. */
  sectionsOf(id: bigint): Sections | undefined {
    const row = this.rows.get(id);
    if (row === undefined) return undefined;
    const parts = new Map([['.debug_str', this.sections.get('.debug_str') ?? new Uint8Array()]]);
    for (const [position, column] of this.columns.entries()) {
      if (!column) continue;
      const name = `.debug_${column}`;
      const cell = (row * this.columns.length + position) * 4;
      const section = new Cursor(this.sections.get(name) ?? new Uint8Array(), name, this.field(this.offsets + cell));
      parts.set(name, section.take(this.field(this.sizes + cell)));
    }
    return parts;
  }

  private field(at: number): number {
    this.cursor.pos = at;
    return this.cursor.u32();
  }
}
