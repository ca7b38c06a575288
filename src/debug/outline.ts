// An engine defines `main`, `insert` and `malloc` too, and GDB would stop in all of them. So it gets an outline of each
// host file: enough to unwind and to name frames, under names that no guest has. It also loads several times faster.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { ByteWriter } from '../../writer/bytes.js';
import { ELF_SIZE, ElfFile, type ElfSection, STT } from '../native/elf.js';
import { Cursor } from '../read/cursor.js';
import { tolerate } from '../read/errors.js';

const SHT = { symtab: 2, strtab: 3, nobits: 8 };
const SECTIONS_WITH_CONTENTS = ['.interp', '.eh_frame'];
const SYMBOLS_FOR_THE_DEBUGGER = /^(__jit_debug_(descriptor|register_code)|_dl_debug_state|_r_debug)$/;
const FIELD = { phoff: 32, shoff: 40, shnum: 60, shstrndx: 62 };
const SECTION_FIELD = { name: 0, type: 4, flags: 8, offset: 24, size: 32, link: 40, info: 44, entrySize: 56 };

/** The scopes and name of a mangled C++ or Rust function, up to its first template argument. */
export function plainName(symbol: string): string {
  const start = /^_ZZ?N?K?(St)?/.exec(symbol);
  if (!start) return symbol;
  const parts = start[1] ? ['std'] : [];
  const length = /L?(\d+)/y;
  length.lastIndex = start[0].length;
  for (let match = length.exec(symbol); match; match = length.exec(symbol)) {
    const part = symbol.slice(length.lastIndex, length.lastIndex + Number(match[1]));
    length.lastIndex += part.length;
    if (!/^(_GLOBAL__N|h[\da-f]{16}$)/.test(part)) parts.push(part);
    if (!start[0].includes('N')) break;
  }
  return parts.join('::') || symbol;
}

function renamedSymbols(elf: ElfFile, strings: ByteWriter): Uint8Array {
  const out = new ByteWriter().bytes(new Uint8Array(ELF_SIZE.symbol));
  const table = elf.symbolTable ?? elf.section('.dynsym');
  if (!table) return out.view();
  const { buffer, byteOffset, length } = elf.sections[table.link].data;
  const names = Buffer.from(buffer, byteOffset, length).toString('latin1');
  const cursor = new Cursor(table.data, table.name);
  for (let at = 0; at < table.size; at += ELF_SIZE.symbol) {
    cursor.pos = at;
    const [nameStart, type, , section] = [cursor.u32(), cursor.u8() & 0xf, cursor.u8(), cursor.u16()];
    const name = names.slice(nameStart, names.indexOf('\0', nameStart));
    const kept = SYMBOLS_FOR_THE_DEBUGGER.test(name);
    if (section === 0 || !(kept || type === STT.func)) continue;
    const globalBinding = 0x10;
    out.u32(strings.length).u8(globalBinding | type);
    out.copy(table.data, at + 5, at + ELF_SIZE.symbol);
    // GDB would decode a double underscore as Ada's dot.
    strings.cString(kept ? name : `host::${plainName(name).replace(/__+/g, '_')}`);
  }
  return out.view();
}

/** The file's headers, unwind tables and functions. Section numbers stay, so symbols need no other change. */
export function outlineOf(bytes: Uint8Array): Uint8Array {
  const elf = new ElfFile(bytes);
  const { phoff, phnum, phentsize, shoff } = elf.header;
  // GDB compares the program headers with those in memory before it relocates a program.
  const out = new ByteWriter().copy(bytes, 0, ELF_SIZE.header).copy(bytes, phoff, phoff + phnum * phentsize);
  const strings = new ByteWriter().u8(0);
  const headers: Buffer[] = [];
  const add = (header: Buffer, name: string): Buffer => {
    header.writeUInt32LE(strings.length, SECTION_FIELD.name);
    header.fill(0, SECTION_FIELD.link, SECTION_FIELD.info + 4);
    strings.cString(name);
    headers.push(header);
    return header;
  };
  const fill = (header: Buffer, contents: Uint8Array): void => {
    // GDB warns of a loaded section that no segment holds.
    header.writeBigUInt64LE(0n, SECTION_FIELD.flags);
    header.writeBigUInt64LE(BigInt(out.align(8).length), SECTION_FIELD.offset);
    header.writeBigUInt64LE(BigInt(contents.length), SECTION_FIELD.size);
    out.bytes(contents);
  };
  const headerOf = ({ index, flags }: ElfSection): Buffer => {
    const start = shoff + index * ELF_SIZE.sectionHeader;
    return flags.alloc ? Buffer.from(bytes.subarray(start, start + ELF_SIZE.sectionHeader)) : emptyHeader(0);
  };

  for (const section of elf.sections) {
    const header = add(headerOf(section), section.flags.alloc ? section.name : '');
    if (SECTIONS_WITH_CONTENTS.includes(section.name)) fill(header, section.data);
    else if (section.flags.alloc) header.writeUInt32LE(SHT.nobits, SECTION_FIELD.type);
  }
  const symbols = add(emptyHeader(SHT.symtab), '.symtab');
  symbols.writeUInt32LE(headers.length, SECTION_FIELD.link);
  symbols.writeUInt32LE(1, SECTION_FIELD.info);
  symbols.writeUInt32LE(ELF_SIZE.symbol, SECTION_FIELD.entrySize);
  fill(symbols, renamedSymbols(elf, strings));
  fill(add(emptyHeader(SHT.strtab), '.strtab'), strings.view());

  const tableOffset = out.align(8).length;
  const file = Buffer.concat([out.view(), ...headers]);
  file.writeBigUInt64LE(BigInt(ELF_SIZE.header), FIELD.phoff);
  file.writeBigUInt64LE(BigInt(tableOffset), FIELD.shoff);
  file.writeUInt16LE(headers.length, FIELD.shnum);
  file.writeUInt16LE(headers.length - 1, FIELD.shstrndx);
  return file;
}

function emptyHeader(type: number): Buffer {
  const header = Buffer.alloc(ELF_SIZE.sectionHeader);
  header.writeUInt32LE(type, SECTION_FIELD.type);
  return header;
}

/** A folder for GDB's `sysroot`, which holds an outline at the path of each host file. */
export class Outlines {
  constructor(readonly root: string) {
    mkdirSync(root);
  }

  /** Gives the file that GDB is to read. One that cannot be outlined stands for itself. */
  add(path: string): string {
    // Not `join`: GDB keeps the `..` parts too.
    const outline = this.root + path;
    if (!resolve(outline).startsWith(`${this.root}/`)) return path;
    if (existsSync(outline)) return outline;
    if (!existsSync(path)) return path;
    mkdirSync(dirname(outline), { recursive: true });
    const bytes = readFileSync(path);
    const contents = tolerate(
      () => outlineOf(bytes),
      () => {},
    );
    writeFileSync(outline, contents ?? bytes, { mode: 0o700 });
    return outline;
  }
}
