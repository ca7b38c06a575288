import { ByteWriter } from '../../writer/bytes.js';
import { EnvironmentError } from '../system/errors.js';

export const SYMBOL = {
  notify: '__jit_debug_register_code',
  descriptor: '__jit_debug_descriptor',
  lock: '__redwarf_jit_lock',
} as const;

const MACHINES: Record<string, { machine: number; flags: number; ret: number } | undefined> = {
  x64: { machine: 62, flags: 0, ret: 0xccccccc3 },
  arm64: { machine: 183, flags: 0, ret: 0xd65f03c0 },
  riscv64: { machine: 243, flags: 5, ret: 0x00008067 },
};

const SECTIONS = ['', '.hash', '.dynsym', '.dynstr', '.text', '.dynamic', '.data'];
const INDEX = { symbols: 2, strings: 3, text: 4, data: 6 };
/** Each part has a fixed place in the file, so that the parts can name each other. */
const AT = { hash: 0x140, symbols: 0x180, strings: 0x200, text: 0x300, dynamic: 0x340, data: 0x3c0, sections: 0x480 };
/** The writable segment maps the file again, one page of any size further on. */
const WRITABLE = 0x10000;
const DESCRIPTOR_SIZE = 24;
const DYNAMIC_SIZE = 6 * 16;

const NAMES = [...SECTIONS, ...Object.values(SYMBOL)];
const STRINGS = `${NAMES.join('\0')}\0`;
const nameOffset = (name: string): number => (name ? STRINGS.indexOf(`\0${name}\0`) + 1 : 0);

function seek(out: ByteWriter, offset: number): ByteWriter {
  return out.bytes(new Uint8Array(offset - out.length));
}

function writeSegments(out: ByteWriter): void {
  const segment = (type: number, flags: number, offset: number, size: number): void => {
    const address = offset && offset + WRITABLE;
    out.u32(type).u32(flags).u64(offset).u64(address).u64(address).u64(size).u64(size);
    out.u64(type === 1 ? WRITABLE : 8);
  };
  segment(1, 5, 0, AT.dynamic); // PT_LOAD, r-x
  segment(1, 6, AT.dynamic, AT.sections - AT.dynamic); // PT_LOAD, rw-
  segment(2, 6, AT.dynamic, DYNAMIC_SIZE); // PT_DYNAMIC
  segment(0x6474e551, 6, 0, 0); // PT_GNU_STACK: the stack need not be executable
}

function writeSymbols(out: ByteWriter, lockSize: number): void {
  const symbol = (name: string, section: number, address: number, size: number): void => {
    const globalFunctionOrObject = section === INDEX.text ? 0x12 : 0x11;
    out.u32(nameOffset(name)).u16(globalFunctionOrObject).u16(section).u64(address).u64(size);
  };
  // One hash bucket, whose chain runs through all three symbols.
  for (const word of [1, 4, 1, 0, 2, 3, 0]) out.u32(word);
  seek(out, AT.symbols + 24);
  symbol(SYMBOL.notify, INDEX.text, AT.text, 4);
  symbol(SYMBOL.descriptor, INDEX.data, WRITABLE + AT.data, DESCRIPTOR_SIZE);
  symbol(SYMBOL.lock, INDEX.data, WRITABLE + AT.data + DESCRIPTOR_SIZE, lockSize);
}

/** The loader needs no section headers, but debuggers find symbols through them. */
function writeSections(out: ByteWriter): void {
  const rows = [
    // type, flags, offset, size, link, info, entry size
    [0, 0, 0, 0, 0, 0, 0],
    [5, 2, AT.hash, 28, INDEX.symbols, 0, 4],
    [11, 2, AT.symbols, 4 * 24, INDEX.strings, 1, 24],
    [3, 2, AT.strings, STRINGS.length, 0, 0, 0],
    [1, 6, AT.text, 4, 0, 0, 0],
    [6, 3, AT.dynamic, DYNAMIC_SIZE, INDEX.strings, 0, 16],
    [1, 3, AT.data, AT.sections - AT.data, 0, 0, 0],
  ];
  rows.forEach(([type, flags, offset, size, link, info, entrySize], index) => {
    const address = offset < AT.dynamic ? offset : offset + WRITABLE;
    out.u32(nameOffset(SECTIONS[index])).u32(type).u64(flags).u64(address).u64(offset).u64(size);
    out
      .u32(link)
      .u32(info)
      .u64(type ? 8 : 0)
      .u64(entrySize);
  });
}

/** A shared object that defines the two symbols of GDB's JIT interface, and a lock with the given initial bytes. */
export function jitLibrary(arch: string, lock: Uint8Array): Uint8Array {
  const target = MACHINES[arch];
  if (!target) throw new EnvironmentError(`registering code needs x86-64, AArch64 or RISC-V 64, and this is ${arch}`);
  const out = new ByteWriter();
  // ELF64, little-endian, ET_DYN.
  seek(out.bytes([0x7f, 0x45, 0x4c, 0x46, 2, 1, 1]), 16).u16(3);
  out.u16(target.machine).u32(1).u64(0).u64(64).u64(AT.sections).u32(target.flags);
  out.u16(64).u16(56).u16(4).u16(64).u16(SECTIONS.length).u16(INDEX.strings);
  writeSegments(out);
  writeSymbols(seek(out, AT.hash), lock.length);
  seek(out, AT.strings).bytes(Buffer.from(STRINGS));
  seek(out, AT.text).u32(target.ret);
  // DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SYMENT.
  seek(out, AT.dynamic);
  for (const word of [4, AT.hash, 5, AT.strings, 6, AT.symbols, 10, STRINGS.length, 11, 24]) out.u64(word);
  const descriptorVersion = 1;
  seek(out, AT.data).u32(descriptorVersion);
  seek(out, AT.data + DESCRIPTOR_SIZE).bytes(lock);
  writeSections(seek(out, AT.sections));
  return out.view();
}
