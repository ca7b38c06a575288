// Adding DWARF to a relocatable file, with all the relocations that a linker needs.

import { firstEndingAfter, normalize } from '../../../transform/ranges.js';
import type { CallConvention, UnwoundCode } from '../../../writer/frames.js';
import { PROCESSORS, SHF, SHT } from '../../read/elf/constants.js';
import type { ObjectLayout } from '../../read/elf/object-layout.js';
import { type DebugSection, inflateSection } from '../debug-sections.js';
import type { ElfFile, ElfSection } from '../elf.js';
import type { Pieces } from '../pieces.js';
import type { DebugEdit, SectionEdit } from '../section-edit.js';
import { AddressRelocator } from './addresses.js';
import { ObjectEditor, Relocations } from './editor.js';
import { addFrames } from './frames.js';
import { findInfoOffsets, findMacroOffsets, type OnOffset } from './offset-sites.js';

export interface ObjectDwarf {
  /** The object's own sections, as `sharedDebugSections` picks them. */
  edit: DebugEdit;
  /** The translator's linkable output, which starts with the edited sections. This changes its bytes. */
  added: DebugSection[];
  convention: CallConvention;
  frames: UnwoundCode[];
}

/** GNU ld would merge other objects' strings into the tails of ours, which LLVM's verifier takes for damage. */
const CLEARED_FLAGS = SHF.compressed | SHF.merge | SHF.strings;

/** The debug sections that are sure to be linked, by name. Type units and shared macros have others, in groups. */
export function sharedDebugSections(elf: ElfFile): Map<string, ElfSection> {
  const isShared = ({ name, flags }: ElfSection): boolean =>
    name.startsWith('.debug_') && !(flags & (SHF.group | SHF.linkOrder | SHF.alloc));
  return new Map(elf.sections.filter(isShared).map((section) => [section.name, section]));
}

export function unrelocated({ name, flags, data }: ElfSection): Uint8Array {
  return flags & SHF.compressed ? inflateSection(name, data) : data;
}

class ObjectWriter {
  private readonly editor: ObjectEditor;
  private readonly addresses: AddressRelocator;
  private readonly own: Map<string, ElfSection>;
  /** Of the changed sections. */
  private readonly contents = new Map<string, Uint8Array>();
  private readonly indices = new Map<string, number>();

  constructor(
    private readonly elf: ElfFile,
    layout: ObjectLayout,
    private readonly dwarf: ObjectDwarf,
  ) {
    this.editor = new ObjectEditor(elf);
    this.addresses = new AddressRelocator(this.editor, layout);
    this.own = sharedDebugSections(elf);
    for (const [name, { index }] of this.own) this.indices.set(name, index);
    for (const [name, section] of dwarf.edit.edited) this.contents.set(name, section.view());
    for (const { name, bytes } of dwarf.added) if (name !== '.debug_frame') this.contents.set(name, bytes);
  }

  write(): Pieces {
    const { editor, contents, dwarf } = this;
    for (const name of dwarf.edit.removed) {
      this.store(name, new Uint8Array());
      this.storeRelocations(name, new Relocations());
    }
    for (const [name, bytes] of contents) this.store(name, bytes);
    for (const name of contents.keys()) this.storeRelocations(name, this.relocationsOf(name));
    addFrames(editor, this.addresses, dwarf.convention, dwarf.frames);
    return editor.finish();
  }

  private store(name: string, bytes: Uint8Array): void {
    const old = this.own.get(name);
    if (old) this.editor.replace(old, bytes, { flags: old.flags & ~CLEARED_FLAGS, alignment: 1, entrySize: 0 });
    else this.indices.set(name, this.editor.add(name, bytes, {}));
  }

  private storeRelocations(name: string, relocations: Relocations): void {
    const index = this.indices.get(name) as number;
    const old = this.elf.sections.find(({ type, info }) => type === SHT.rela && info === index);
    if (old) this.editor.replace(old, relocations.view());
    else if (relocations.length > 0) this.editor.addRelocations(name, index, relocations);
  }

  private relocationsOf(name: string): Relocations {
    const { dwarf, contents, editor } = this;
    const bytes = contents.get(name) as Uint8Array;
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const edit = dwarf.edit.edited.get(name);
    const added = dwarf.added.find((section) => section.name === name);
    const relocations = this.survivors(name, edit);

    const offsets = [...(edit?.offsetSites ?? [])];
    if (added) this.findOffsets(name, (site, target) => offsets.push([site, target]));
    // Some readers add what is in place to the addend, so nothing stays there.
    for (const [site, target] of offsets) {
      const symbol = editor.sectionSymbol(this.indices.get(target) as number);
      relocations.add(site, PROCESSORS[this.elf.arch].absolute32, symbol, view.getUint32(site, true));
      view.setUint32(site, 0);
    }
    for (const sites of [edit?.addressSites ?? [], added?.addressSites ?? []]) {
      for (const site of new Uint32Array(sites).sort()) {
        this.addresses.relocate(relocations, site, view.getBigUint64(site, true));
        bytes.fill(0, site, site + 8);
      }
    }
    return relocations;
  }

  private findOffsets(name: string, found: OnOffset): void {
    const { contents } = this;
    const bytes = contents.get(name) as Uint8Array;
    const start = this.dwarf.edit.sections().get(name)?.length ?? 0;
    if (name === '.debug_info') findInfoOffsets(bytes, start, contents.get('.debug_abbrev') as Uint8Array, found);
    else if (name === '.debug_macro') findMacroOffsets(bytes, start, found);
  }

  /** The section's old relocations that still apply. */
  private survivors(name: string, edit: SectionEdit | undefined): Relocations {
    const old = this.own.get(name);
    const all = old ? [...this.elf.relocations(old)] : [];
    const overwritten = normalize(edit?.overwritten ?? []);
    const relocations = new Relocations();
    for (const { offset, type, symbol, addend } of all) {
      const isOverwritten = overwritten[firstEndingAfter(overwritten, offset)] <= offset;
      if (!isOverwritten) relocations.add(offset, type, symbol.index, addend);
    }
    for (const { from, to, at } of edit?.repeats ?? []) {
      for (const { offset, type, symbol, addend } of all)
        if (offset >= from && offset < to) relocations.add(at + offset - from, type, symbol.index, addend);
    }
    return relocations;
  }
}

export function addObjectDwarf(elf: ElfFile, layout: ObjectLayout, dwarf: ObjectDwarf): Pieces {
  return new ObjectWriter(elf, layout, dwarf).write();
}
