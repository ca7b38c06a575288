import { ByteWriter } from '../../writer/bytes.js';
import {
  addString,
  type SectionFields,
  SYMBOL_TABLE,
  stringTable,
  writeFileHeader,
  writeSectionHeader,
  writeSymbol,
} from '../../writer/elf.js';
import { FILE_HEADER, PROGRAM_HEADER, SYMBOL } from '../read/elf/codec.js';
import { DT, ET, PF, type Processor, PT, SHF, SHT, STB, STT } from '../read/elf/constants.js';
import { EnvironmentError } from '../system/errors.js';

export const JIT_SYMBOL = {
  notify: '__jit_debug_register_code',
  descriptor: '__jit_debug_descriptor',
  lock: '__redwarf_jit_lock',
} as const;

/** By `process.arch`, with a function that only returns. */
const TARGETS: Record<string, { arch: Processor; ret: number } | undefined> = {
  x64: { arch: 'x86_64', ret: 0xccccccc3 },
  arm64: { arch: 'aarch64', ret: 0xd65f03c0 },
  riscv64: { arch: 'riscv64', ret: 0x00008067 },
};

const INDEX = { symbols: 2, strings: 3, text: 4, data: 6 };
/** Each part has a fixed place in the file, so that the parts can name each other. */
const AT = { hash: 0x140, symbols: 0x180, strings: 0x200, text: 0x300, dynamic: 0x340, data: 0x3c0, sections: 0x480 };
/** The writable segment maps the file again, one page of any size further on. */
const WRITABLE = 0x10000;
const DESCRIPTOR_SIZE = 24;
const DYNAMIC_SIZE = 6 * 16;

const addressOf = (offset: number): number => (offset < AT.dynamic ? offset : offset + WRITABLE);
export const JIT_LIBRARY_ADDRESSES = {
  notify: addressOf(AT.text),
  descriptor: addressOf(AT.data),
  dynamic: addressOf(AT.dynamic),
};
const seek = (out: ByteWriter, offset: number): ByteWriter => out.bytes(new Uint8Array(offset - out.length));

const SEGMENTS = [
  { type: PT.load, flags: PF.read | PF.execute, offset: 0, filesz: AT.dynamic, align: WRITABLE },
  { type: PT.load, flags: PF.read | PF.write, offset: AT.dynamic, filesz: AT.sections - AT.dynamic, align: WRITABLE },
  { type: PT.dynamic, flags: PF.read | PF.write, offset: AT.dynamic, filesz: DYNAMIC_SIZE, align: 8 },
  // Without this the stack would become executable.
  { type: PT.gnuStack, flags: PF.read | PF.write, offset: 0, filesz: 0, align: 8 },
];

/** The loader needs no section headers, but debuggers find symbols through them. */
function sectionHeaders(strings: ByteWriter): SectionFields[] {
  const link = INDEX.strings;
  const sections = Object.entries({
    '.hash': { type: SHT.hash, offset: AT.hash, size: 28, link: INDEX.symbols, entrySize: 4 },
    '.dynsym': { ...SYMBOL_TABLE, type: SHT.dynsym, offset: AT.symbols, size: 4 * SYMBOL.size, link },
    '.dynstr': { type: SHT.strtab, offset: AT.strings },
    '.text': { type: SHT.progbits, flags: SHF.alloc | SHF.execinstr, offset: AT.text, size: 4 },
    '.dynamic': { type: SHT.dynamic, offset: AT.dynamic, size: DYNAMIC_SIZE, link, entrySize: 16 },
    '.data': { type: SHT.progbits, offset: AT.data, size: AT.sections - AT.data },
  }).map(([name, fields]) => {
    const flags = SHF.alloc | (fields.offset < AT.dynamic ? 0 : SHF.write);
    return { nameOffset: addString(strings, name), flags, addr: addressOf(fields.offset), alignment: 8, ...fields };
  });
  return [{}, ...sections];
}

/** A shared object that defines the two symbols of GDB's JIT interface, and a lock with the given initial bytes. */
export function jitLibrary(arch: string, lock: Uint8Array): Uint8Array {
  const target = TARGETS[arch];
  if (!target) throw new EnvironmentError(`registering code needs x86-64, AArch64 or RISC-V 64, and this is ${arch}`);
  const [out, strings] = [new ByteWriter(), stringTable()];
  const sections = sectionHeaders(strings);
  const segmentFields = { phoff: FILE_HEADER.size, phentsize: PROGRAM_HEADER.size, phnum: SEGMENTS.length };
  const sectionFields = { shoff: AT.sections, shnum: sections.length, shstrndx: INDEX.strings };
  writeFileHeader(out, target.arch, { type: ET.dyn, ...segmentFields, ...sectionFields });
  for (const segment of SEGMENTS) {
    const vaddr = addressOf(segment.offset);
    out.bytes(PROGRAM_HEADER.encode({ ...segment, vaddr, paddr: vaddr, memsz: segment.filesz }));
  }
  // One hash bucket, whose chain runs through all three symbols.
  seek(out, AT.hash);
  for (const word of [1, 4, 1, 0, 2, 3, 0]) out.u32(word);
  const symbol = (name: string, type: number, section: number, offset: number, size: number): void =>
    writeSymbol(out, strings, { name, address: BigInt(addressOf(offset)), size }, STB.global | type, section);
  seek(out, AT.symbols + SYMBOL.size);
  symbol(JIT_SYMBOL.notify, STT.func, INDEX.text, AT.text, 4);
  symbol(JIT_SYMBOL.descriptor, STT.object, INDEX.data, AT.data, DESCRIPTOR_SIZE);
  symbol(JIT_SYMBOL.lock, STT.object, INDEX.data, AT.data + DESCRIPTOR_SIZE, lock.length);
  sections[INDEX.strings].size = strings.length;
  seek(out, AT.strings).bytes(strings.view());
  seek(out, AT.text).u32(target.ret);
  seek(out, AT.dynamic).u64(DT.hash).u64(AT.hash).u64(DT.strtab).u64(AT.strings).u64(DT.symtab).u64(AT.symbols);
  out.u64(DT.strsz).u64(strings.length).u64(DT.syment).u64(SYMBOL.size);
  const descriptorVersion = 1;
  seek(out, AT.data).u32(descriptorVersion);
  seek(out, AT.data + DESCRIPTOR_SIZE).bytes(lock);
  seek(out, AT.sections);
  for (const section of sections) writeSectionHeader(out, section);
  return out.view();
}
