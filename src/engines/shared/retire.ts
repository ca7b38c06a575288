import { ByteWriter } from '../../../writer/bytes.js';
import { artifactCursor, artifactError } from '../../native/elf.js';
import { DebugEdit, type SectionEdit } from '../../native/section-edit.js';
import type { AttributeSpec } from '../../read/dwarf/abbreviations.js';
import { DW_AT, DW_FORM, DW_RLE, DW_TAG } from '../../read/dwarf/constants.js';
import type { Dwarf } from '../../read/dwarf/dwarf.js';
import type { Attribute, Entry } from '../../read/dwarf/entry.js';
import { readInitialLength } from '../../read/dwarf/forms.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { type Code, writeKeptLines } from './kept-lines.js';
import { normalize, pairsOf, type Ranges, subtract } from './ranges.js';

/** A vendor attribute that holds bytes which no longer mean anything. */
const FILLER = 0x3fdf;
/** No entry may have an attribute twice. */
const SECOND_FILLER = 0x3fde;
/** They would hide the units that we add from a debugger that trusts them. */
const NAME_INDEX = /^\.debug_(names|(gnu_)?pub(names|types))$/;

const TYPES = new Set<number>(
  Object.entries(DW_TAG).flatMap(([name, tag]) => (/_type$|^typedef$/.test(name) ? tag : [])),
);

const spec = (name: number, form: number): AttributeSpec => ({ name, form, implicit: 0 });

const rangeSection = ({ version }: Unit): string => (version < 5 ? '.debug_ranges' : '.debug_rnglists');

function hasLists({ abbreviations }: Unit): boolean {
  const isList = ({ name }: AttributeSpec): boolean => name === DW_AT.ranges || name === DW_AT.location;
  return abbreviations.some((abbreviation) => abbreviation?.specs.some(isList));
}

/** Where an entry and its children end. The next entry may be further on, past the ends of enclosing lists. */
function subtreeEnd({ unit, index }: Entry): number {
  const { ends, offsets, count, parents } = unit.entries;
  let end = ends[index] < count ? offsets[ends[index]] : unit.end;
  for (let parent = parents[index]; parent >= 0 && ends[parent] === ends[index]; parent = parents[parent]) end--;
  return end;
}

/** Whether `retire` has been at this unit. */
export function isRetired(unit: Unit): boolean {
  return unit.abbreviations.at(-1)?.specs.at(-1)?.name === FILLER;
}

/**
 * The native DWARF without some functions, so that it does not claim their addresses. Every entry keeps its offset:
 * a function's entries are overwritten by one declaration of the same size, and its unit gets new abbreviations,
 * ranges and lines at the ends of their sections. A host function in the same unit keeps all that it had.
 * A unit's root among the `retired` gives up those ranges alone.
 */
export function retire(
  dwarf: Dwarf,
  retired: Code[],
  forwarders: Code[],
  changes: DebugEdit = new DebugEdit(dwarf.sections),
): Map<string, Uint8Array> {
  const editor = new Editor(dwarf, changes);
  for (const unit of new Set([...retired, ...forwarders].map(({ entry }) => entry.unit))) {
    const own = (list: Code[]): Code[] => list.filter(({ entry }) => entry.unit === unit);
    editor.edit(unit, own(retired), own(forwarders));
  }
  return editor.finish();
}

class Editor {
  /** The code that each edited unit still describes, by the unit's offset. */
  private readonly kept = new Map<number, Ranges>();

  constructor(
    private readonly dwarf: Dwarf,
    private readonly changes: DebugEdit,
  ) {}

  private get info(): SectionEdit {
    return this.changes.section('.debug_info');
  }

  edit(unit: Unit, retired: Code[], forwarders: Code[]): void {
    if (unit.offsetSize !== 4)
      throw artifactError('the compiled module has 64-bit DWARF: compile it without -gdwarf64');
    const kept = subtract(normalize(unit.root.ranges()), normalize(retired.flatMap(({ ranges }) => ranges)));
    this.kept.set(unit.offset, kept);

    const lines = this.changes.section('.debug_line');
    const lineTable = unit.root.attribute(DW_AT.stmt_list);
    if (lineTable) this.info.overwriteU32(lineTable.start, lines.length, '.debug_line');
    writeKeptLines(lines, unit, kept, forwarders);
    this.writeAbbreviations(unit, this.redirectRanges(unit, this.writeRanges(unit, kept)));
    for (const { entry } of retired) if (entry.offset !== unit.firstEntry) this.overwrite(entry);
  }

  finish(): Map<string, Uint8Array> {
    const { changes, kept } = this;
    // An object's indexes cover its own units alone, so they stay unless one of those has changed.
    if (changes.isLinkable)
      changes.remove((name) => kept.size > 0 && (NAME_INDEX.test(name) || name === '.debug_aranges'));
    else changes.remove((name) => NAME_INDEX.test(name));
    return changes.isLinkable ? changes.sections() : changes.sections().set('.debug_aranges', this.addressIndex());
  }

  /** A function's local types stay where they are, as a pointer type outside it may refer to them. */
  private overwrite(entry: Entry): void {
    const { unit, offset, index } = entry;
    const { ends, offsets, tags } = unit.entries;
    const holdsTypes = tags.subarray(index + 1, ends[index]).some((tag) => TYPES.has(tag));
    const size = (holdsTypes ? offsets[index + 1] : subtreeEnd(entry)) - offset;
    if (holdsTypes) for (const child of entry.children()) if (!TYPES.has(child.tag)) this.overwrite(child);
    const filler = new ByteWriter(size).uleb(unit.abbreviations.length + Number(holdsTypes));
    // An entry that is too short for a filler has no address in it.
    if (size >= filler.length + 4) this.info.overwrite(offset, filler.u32(size - filler.length - 4).buffer);
  }

  /** Returns where the list starts. */
  private writeRanges(unit: Unit, ranges: Ranges): number {
    const out = this.changes.section(rangeSection(unit));
    if (unit.version < 5) {
      const start = out.length;
      out.u64(-1).u64(0);
      for (const address of ranges) out.address(address);
      out.u64(0).u64(0);
      return start;
    }
    const table = out.beginLength();
    const start = out.u16(5).u8(8).u8(0).u32(0).length;
    for (const [from, to] of pairsOf(ranges)) {
      // As compilers do it. A discarded function then keeps its length in its unit's ranges, as it does in its entry.
      if (this.changes.isRelaxable) out.u8(DW_RLE.start_end).address(from).address(to);
      else
        out
          .u8(DW_RLE.start_length)
          .address(from)
          .uleb(to - from);
    }
    out.u8(DW_RLE.end_of_list).endLength(table);
    return start;
  }

  /** Points the unit at a range list, and returns the attributes that its root has then. */
  private redirectRanges(unit: Unit, list: number): AttributeSpec[] {
    const { root, bases } = unit;
    const { specs } = root.abbreviation;
    const extent = (root.attribute(DW_AT.ranges) ?? root.attribute(DW_AT.high_pc)) as Attribute;
    if (extent.form === DW_FORM.rnglistx) {
      this.changes.section('.debug_rnglists').overwriteU32(bases.ranges + 4 * extent.value, list - bases.ranges);
      return specs;
    }
    // The GNU assembler's `high_pc` is too short for an offset. Its `low_pc` will do, as no list counts from it.
    const hasRoom = ({ start, end }: Attribute): boolean => end - start === 4 || end - start === 8;
    const holder = hasRoom(extent) || hasLists(unit) ? extent : (root.attribute(DW_AT.low_pc) ?? extent);
    const { name, start, end } = holder;
    if (!hasRoom(holder)) unit.cursor.fail("the unit's range has a form that cannot be replaced", start);
    this.info.overwriteU32(start, list, rangeSection(unit));
    if (name === DW_AT.ranges) return specs;
    const ranges = spec(DW_AT.ranges, unit.version < 4 ? DW_FORM.data4 : DW_FORM.sec_offset);
    const replacement = end - start === 4 ? [ranges] : [ranges, spec(FILLER, DW_FORM.data4)];
    return specs.flatMap((old) => {
      if (old.name === name) return replacement;
      return old.name === DW_AT.high_pc ? spec(SECOND_FILLER, old.form) : old;
    });
  }

  private writeAbbreviations(unit: Unit, rootSpecs: AttributeSpec[]): void {
    const out = this.changes.section('.debug_abbrev');
    this.info.overwriteU32(unit.offset + (unit.version < 5 ? 6 : 8), out.length, '.debug_abbrev');
    const root = unit.root.abbreviation;
    const flag = unit.version < 4 ? [] : [spec(DW_AT.declaration, DW_FORM.flag_present)];
    const filler = { tag: DW_TAG.subprogram, hasChildren: false, specs: [...flag, spec(FILLER, DW_FORM.block4)] };
    [...unit.abbreviations, filler, { ...filler, hasChildren: true }].forEach((abbreviation, code) => {
      if (!abbreviation) return;
      out.uleb(code).uleb(abbreviation.tag).u8(Number(abbreviation.hasChildren));
      for (const { name, form, implicit } of abbreviation === root ? rootSpecs : abbreviation.specs) {
        out.uleb(name).uleb(form);
        if (form === DW_FORM.implicit_const) out.sleb(implicit);
      }
      out.u16(0);
    });
    out.u8(0);
  }

  /** `.debug_aranges` for every unit. Clang writes none, and some tools take the section to be complete. */
  private addressIndex(): Uint8Array {
    const out = new ByteWriter();
    const cursor = artifactCursor(this.dwarf.sections.get('.debug_aranges') ?? new Uint8Array(), '.debug_aranges');
    const listed = new Set<number>();
    while (!cursor.done) {
      const start = cursor.pos;
      const { contents, offsetSize } = readInitialLength(cursor);
      contents.u16();
      const unit = contents.uint(offsetSize);
      if (!this.kept.has(unit)) out.copy(cursor.bytes, start, cursor.pos);
      if (!this.kept.has(unit)) listed.add(unit);
    }
    for (const unit of this.dwarf.units.filter(({ offset, isTypeUnit }) => !isTypeUnit && !listed.has(offset))) {
      const set = out.beginLength();
      out.u16(2).u32(unit.offset).u8(8).u8(0).u32(0);
      for (const [from, to] of pairsOf(this.kept.get(unit.offset) ?? unit.root.ranges())) out.u64(from).u64(to - from);
      out.u64(0).u64(0).endLength(set);
    }
    return out.view();
  }
}
