// The tables that lead from a name or an address to an entry. Only `dump` reads them: a translation makes its own.
import { Cursor } from '../cursor.js';
import { DW_FORM } from './constants.js';
import type { Dwarf } from './dwarf.js';
import { layoutOf, readInitialLength, readValue } from './forms.js';

/** `unit` is an offset in `.debug_info`, and `entry` counts from it. */
export type IndexRow = { unit: number; from: number; to: number } | { unit?: number; name: string; entry: number };

type TableReader = (table: Cursor, offsetSize: number, dwarf: Dwarf) => Iterable<IndexRow>;

const DW_IDX = { compile_unit: 1, type_unit: 2, die_offset: 3 } as const;

/** DWARF 5, section 6.1.2. */
function* addressRanges(table: Cursor, offsetSize: number, dwarf: Dwarf): Generator<IndexRow> {
  const start = table.skip(2) - (offsetSize === 8 ? 12 : 4);
  const [unit, size] = [table.uint(offsetSize), table.u8()];
  if ((size !== 4 && size !== 8) || table.u8() !== 0) table.fail('the addresses are not plain, of 4 or 8 bytes', start);
  table.skip((start - table.pos) & (2 * size - 1));
  while (!table.done) {
    const [from, length] = [table.uint(size), table.uint(size)];
    if (length > 0 && dwarf.isLive(from)) yield { unit, from, to: from + length };
  }
}

/** DWARF 4, section 6.1.1. GNU's form has a byte of flags before each name. */
const publicNames = (flagBytes: number): TableReader =>
  function* (table, offsetSize) {
    table.skip(2);
    const [unit] = [table.uint(offsetSize), table.uint(offsetSize)];
    for (let entry = table.uint(offsetSize); entry !== 0; entry = table.uint(offsetSize)) {
      table.skip(flagBytes);
      yield { unit, name: table.cString(), entry };
    }
  };

function readNameAbbreviations(cursor: Cursor): Map<number, [kind: number, form: number][]> {
  const abbreviations = new Map<number, [number, number][]>();
  for (let code = cursor.uleb(); code !== 0; code = cursor.uleb()) {
    const fields: [number, number][] = [];
    cursor.uleb();
    for (let [kind, form] = [cursor.uleb(), cursor.uleb()]; kind !== 0; [kind, form] = [cursor.uleb(), cursor.uleb()])
      if (form !== DW_FORM.flag_present) fields.push([kind, form]);
    abbreviations.set(code, fields);
  }
  return abbreviations;
}

/** DWARF 5, section 6.1.1.4. */
function* nameIndex(table: Cursor, offsetSize: number, dwarf: Dwarf): Generator<IndexRow> {
  table.skip(4);
  const [units, types, foreign, buckets, names, abbreviationSize] = Array.from({ length: 6 }, () => table.u32());
  const offsets = (count: number): number[] => {
    const list = table.limit(count * offsetSize);
    return Array.from({ length: count }, () => list.uint(offsetSize));
  };
  table.skip(table.u32());
  const [compileUnits, typeUnits] = [offsets(units), offsets(types)];
  table.skip(8 * foreign + 4 * buckets + (buckets > 0 ? 4 * names : 0));
  const [strings, series] = [offsets(names), offsets(names)];
  const abbreviations = readNameAbbreviations(table.limit(abbreviationSize));
  const [pool, text] = [table.pos, dwarf.sections.get('.debug_str') ?? new Uint8Array()];
  let unread = table.end - pool;
  for (const [position, string] of strings.entries()) {
    const name = new Cursor(text, '.debug_str', string).cString();
    table.pos = pool + series[position];
    for (let code = table.uleb(); code !== 0; code = table.uleb()) {
      const values: (number | undefined)[] = [];
      const fields = abbreviations.get(code) ?? table.fail(`unknown abbreviation code ${code}`);
      unread -= Math.max(1, fields.length);
      if (unread < 0) table.fail('names share their entries');
      for (const [kind, form] of fields)
        values[kind] = readValue(table, layoutOf(form, { version: 5, addressSize: 4, offsetSize }));
      const type = values[DW_IDX.type_unit];
      const unit = type === undefined ? compileUnits[values[DW_IDX.compile_unit] ?? 0] : typeUnits[type];
      yield { unit, name, entry: values[DW_IDX.die_offset] ?? 0 };
    }
  }
}

const READERS: Record<string, TableReader> = {
  '.debug_aranges': addressRanges,
  '.debug_names': nameIndex,
  '.debug_pubnames': publicNames(0),
  '.debug_pubtypes': publicNames(0),
  '.debug_gnu_pubnames': publicNames(1),
  '.debug_gnu_pubtypes': publicNames(1),
};

export const INDEX_SECTIONS: string[] = Object.keys(READERS);

export function* readIndex(dwarf: Dwarf, section: string): Generator<IndexRow> {
  const bytes = dwarf.sections.get(section) ?? new Uint8Array();
  for (const cursor = new Cursor(bytes, section, 0, bytes.length, dwarf.input); !cursor.done; ) {
    const { contents, offsetSize } = readInitialLength(cursor);
    yield* READERS[section](contents, offsetSize, dwarf);
  }
}
