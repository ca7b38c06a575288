import { PROCESSORS } from '../../read/elf/constants.js';
import type { ObjectLayout } from '../../read/elf/object-layout.js';
import { R_RISCV } from '../../read/elf/relocations.js';
import { floorIndex } from '../../read/search.js';
import type { ElfFile, ElfSection } from '../elf.js';
import type { ObjectEditor, Relocations } from './editor.js';

/** The instructions and the padding of one section that a RISC-V linker may shorten or delete. */
interface Relaxable {
  starts: number[];
  spans: { start: number; size: number; isCall: boolean }[];
  labels: Map<number, number>;
}

function relaxableIn(elf: ElfFile, section: ElfSection): Relaxable | undefined {
  if (elf.arch !== 'riscv64') return undefined;
  const all = [...elf.relocations(section)];
  const calls = new Set(
    all.filter(({ type }) => type === R_RISCV.call || type === R_RISCV.callPlt).map(({ offset }) => offset),
  );
  const spans = all
    .filter(({ type }) => type === R_RISCV.relax || type === R_RISCV.align)
    .map(({ offset, type, addend }) => {
      const isCall = type === R_RISCV.relax && calls.has(offset);
      return { start: offset, size: type === R_RISCV.align ? addend : isCall ? 8 : 4, isCall };
    })
    .sort((a, b) => a.start - b.start);
  return spans.length > 0 ? { starts: spans.map(({ start }) => start), spans, labels: new Map() } : undefined;
}

/**
 * Turns the layout's addresses into relocations. Code counts from its section, not from a symbol that another
 * object's definition could take over. Where the linker relaxes, it moves only symbols, so each address gets a label.
 */
export class AddressRelocator {
  private readonly relaxable = new Map<ElfSection, Relaxable | undefined>();

  constructor(
    private readonly editor: ObjectEditor,
    readonly layout: ObjectLayout,
  ) {}

  /** Whether distances in the section may change. */
  isRelaxed(section: ElfSection): boolean {
    return this.relaxableIn(section) !== undefined;
  }

  relocate(
    out: Relocations,
    site: number,
    address: bigint,
    type: number = PROCESSORS[this.editor.elf.arch].absolute64,
  ): void {
    const target = this.layout.targetOf(address);
    if ('symbol' in target) out.add(site, type, target.symbol.index, target.offset);
    else out.add(site, type, ...this.inCode(target.section, target.offset));
  }

  private relaxableIn(section: ElfSection): Relaxable | undefined {
    if (!this.relaxable.has(section)) this.relaxable.set(section, relaxableIn(this.editor.elf, section));
    return this.relaxable.get(section);
  }

  private inCode(section: ElfSection, offset: number): [symbol: number, addend: number] {
    const relaxable = this.relaxableIn(section);
    if (!relaxable) return [this.editor.sectionSymbol(section.index), offset];
    // A label among deleted bytes would land before their start. Only a call is sure to keep its second byte.
    const span = relaxable.spans[floorIndex(relaxable.starts, offset - 1)];
    const isInside = span !== undefined && offset < span.start + span.size;
    const at = isInside ? span.start : offset;
    const label = relaxable.labels.get(at) ?? this.editor.label(section.index, at);
    relaxable.labels.set(at, label);
    return [label, Number(isInside && span.isCall)];
  }
}
