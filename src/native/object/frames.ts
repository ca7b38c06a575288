import {
  type Advance,
  type CallConvention,
  endRecord,
  type UnwoundCode,
  writeDebugCie,
  writeRows,
} from '../../../writer/frames.js';
import { SectionWriter } from '../../../writer/section.js';
import { DW_CFA } from '../../read/dwarf/constants.js';
import { PROCESSORS, SHF } from '../../read/elf/constants.js';
import { R_RISCV } from '../../read/elf/relocations.js';
import type { ElfSection } from '../elf.js';
import type { AddressRelocator } from './addresses.js';
import { type ObjectEditor, Relocations } from './editor.js';

const NAME = '.debug_frame';

/**
 * An FDE has a length, which would outlive discarded code at address 0. So each section of code gets a `.debug_frame`
 * of its own, CIE included, which `SHF_LINK_ORDER` has the linker discard along with it.
 */
export function addFrames(
  editor: ObjectEditor,
  addresses: AddressRelocator,
  convention: CallConvention,
  code: UnwoundCode[],
): void {
  const bySection = new Map<ElfSection, UnwoundCode[]>();
  for (const piece of code) {
    const { section } = addresses.layout.codeAt(Number(piece.address));
    const others = bySection.get(section);
    if (others) others.push(piece);
    else bySection.set(section, [piece]);
  }
  for (const [section, pieces] of bySection) {
    const [out, relocations, index] = [new SectionWriter(), new Relocations(), editor.nextIndex];
    const distance = (from: bigint, to: bigint, add: number, subtract: number): void => {
      addresses.relocate(relocations, out.length, to, add);
      addresses.relocate(relocations, out.length, from, subtract);
    };
    const isRelaxed = addresses.isRelaxed(section);
    writeDebugCie(out, convention);
    for (const piece of pieces) {
      const at = (offset: number): bigint => BigInt(piece.address) + BigInt(offset);
      const advance: Advance = (_, from, to) => {
        out.u8(DW_CFA.advance_loc4);
        distance(at(from), at(to), R_RISCV.add32, R_RISCV.sub32);
        out.u32(0);
      };
      const fde = out.beginLength();
      relocations.add(fde, PROCESSORS[editor.elf.arch].absolute32, editor.sectionSymbol(index), 0);
      addresses.relocate(relocations, fde + 4, at(0));
      out.u32(0).u64(0);
      if (isRelaxed) distance(at(0), at(piece.size), R_RISCV.add64, R_RISCV.sub64);
      out.u64(isRelaxed ? 0 : piece.size);
      writeRows(out, piece, convention, isRelaxed ? advance : undefined);
      endRecord(out, fde);
    }
    editor.add(NAME, out.view(), { flags: SHF.linkOrder, link: section.index }, section);
    editor.addRelocations(NAME, index, relocations, section);
  }
}
