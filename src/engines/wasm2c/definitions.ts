import type { ElfFile } from '../../native/elf.js';
import { DW_AT, DW_TAG } from '../../read/dwarf/constants.js';
import type { Dwarf } from '../../read/dwarf/dwarf.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { filePath } from '../../read/dwarf/line-header.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { SHF } from '../../read/elf/constants.js';
import { pairsOf, type Ranges } from '../shared/ranges.js';

/** A function as the C compiler described it. An inlined or cloned one has several of these. */
export interface NativeDefinition {
  entry: Entry;
  name: string;
  /** Where it is defined, as the compiler recorded the path. */
  file: string;
  md5?: Uint8Array;
  line: number;
  /** Its code, the part that it is entered at first. Empty if it has only been inlined. */
  ranges: Ranges;
}

export function* entriesTagged(unit: Unit, ...tags: number[]): Generator<Entry> {
  const { entries } = unit;
  for (let index = 0; index < entries.count; index++) if (tags.includes(entries.tags[index])) yield unit.entry(index);
}

/** The recorded path of the file that declares an entry, or the entry that it is a copy of. */
export function declaringFile(entry: Entry): { file: string; md5?: Uint8Array } {
  const holder = entry.holderOf(DW_AT.decl_file);
  const header = holder?.unit.lineHeader;
  const index = holder?.number(DW_AT.decl_file) ?? 0;
  return { file: (header && filePath(header, index)) ?? '', md5: header?.files[index]?.md5 };
}

/** Every function that the file's DWARF defines. Code that the linker dropped is left out of their ranges. */
export function nativeDefinitions(dwarf: Dwarf, elf: ElfFile): NativeDefinition[] {
  const code = elf.sections.filter(({ flags }) => flags & SHF.execinstr);
  const isLinked = ([from, to]: number[]): boolean => code.some(({ addr, size }) => from >= addr && to <= addr + size);
  return dwarf.units.flatMap((unit) =>
    [...entriesTagged(unit, DW_TAG.subprogram)]
      .filter((entry) => !entry.has(DW_AT.declaration))
      .map((entry) => ({
        entry,
        name: entry.name ?? '',
        ...declaringFile(entry),
        line: entry.holderOf(DW_AT.decl_line)?.number(DW_AT.decl_line) ?? 0,
        ranges: pairsOf(entry.ranges()).filter(isLinked).flat(),
      })),
  );
}
