// Finds the offsets between the sections that the translator wrote. Only objects need them, so it does not list them.
import { Attributes } from '../../read/dwarf/attributes.js';
import { DW_AT, DW_FORM, DW_MACRO } from '../../read/dwarf/constants.js';
import { Dwarf } from '../../read/dwarf/dwarf.js';
import { artifactCursor } from '../elf.js';

/** Takes the site of a 4-byte offset, and the section that it leads into. */
export type OnOffset = (site: number, target: string) => void;

const TARGETS: Record<number, string> = {
  [DW_AT.stmt_list]: '.debug_line',
  [DW_AT.ranges]: '.debug_rnglists',
  [DW_AT.macros]: '.debug_macro',
};
/** In the header of a DWARF 5 unit (section 7.5.1.1). */
const ABBREVIATIONS_SITE = 8;

/** In the units from `start` on. */
export function findInfoOffsets(info: Uint8Array, start: number, abbreviations: Uint8Array, found: OnOffset): void {
  const sections = new Map(Object.entries({ '.debug_info': info.subarray(start), '.debug_abbrev': abbreviations }));
  const attributes = new Attributes();
  for (const unit of new Dwarf(sections, 'artifact').units) {
    found(start + unit.offset + ABBREVIATIONS_SITE, '.debug_abbrev');
    const { offsets, count } = unit.entries;
    for (let index = 0; index < count; index++) {
      const { specs } = attributes.read(unit, offsets[index]).abbreviation;
      for (let slot = 0; slot < specs.length; slot++) {
        const { name, form } = specs[slot];
        if (form === DW_FORM.strp) found(start + attributes.start(slot), '.debug_str');
        else if (form === DW_FORM.sec_offset) found(start + attributes.start(slot), TARGETS[name] ?? '.debug_loclists');
      }
    }
  }
}

/** In the tables from `start` on (section 6.3). */
export function findMacroOffsets(macros: Uint8Array, start: number, found: OnOffset): void {
  for (const cursor = artifactCursor(macros, '.debug_macro', start); !cursor.done; ) {
    cursor.skip(3);
    found(cursor.skip(4), '.debug_line');
    for (let kind = cursor.u8(); kind !== 0; kind = cursor.u8()) {
      if (kind === DW_MACRO.end_file) continue;
      cursor.uleb();
      if (kind === DW_MACRO.start_file) cursor.uleb();
      else found(cursor.skip(4), '.debug_str');
    }
  }
}
