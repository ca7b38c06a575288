// An engine defines `main`, `insert` and `malloc` too, and a debugger would stop in all of them. So it gets an outline
// of each host file: enough to unwind and to name frames, under names that no guest has. It also loads much faster.
import { closeSync, existsSync, fstatSync, mkdirSync, openSync, readSync, symlinkSync, writeSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { ByteWriter } from '../../writer/bytes.js';
import { ELF_SIZE, ElfFile, type ElfSection, isElf, STT } from '../native/elf.js';
import { tolerate } from '../read/errors.js';
import { startsWith, writeHostName } from './host-names.js';

const SHT = { null: 0, symtab: 2, strtab: 3, nobits: 8 };
const GLOBAL_BINDING = 0x10;
const KEPT_SECTIONS = ['.interp', '.dynamic', '.eh_frame'];
const KEPT_SYMBOLS = ['__jit_debug_descriptor', '__jit_debug_register_code', '_dl_debug_state', '_r_debug'].map(
  (name) => new TextEncoder().encode(`${name}\0`),
);
const HEADER = { shoff: 40, shnum: 60, shstrndx: 62 };
const SECTION = { name: 0, type: 4, offset: 24, size: 32, link: 40, info: 44, entrySize: 56 };
const SYMBOL = { info: 4, section: 6 };

/** Bytes, and where in a file they go. */
type Piece = [offset: number, bytes: Uint8Array];

/** Node is 100 MB, and we need a tenth of it. The rest of the buffer is never touched, so it costs nothing. */
function readNeededParts(file: number): ElfFile | undefined {
  const bytes = Buffer.alloc(fstatSync(file).size);
  const load = (offset: number, size: number): unknown => readSync(file, bytes, offset, size, offset);
  load(0, Math.min(bytes.length, 4096));
  if (!isElf(bytes)) return undefined;
  const table = Number(bytes.readBigUInt64LE(HEADER.shoff));
  if (table === 0 || table > bytes.length) return undefined;
  load(table, bytes.length - table);
  const { header, sections, symbolTable } = new ElfFile(bytes);
  const symbols = symbolTable ?? sections.find(({ type }) => type === 'dynsym');
  for (const section of [sections[header.shstrndx], symbols, symbols && sections[symbols.link]]) {
    if (section) load(section.off, section.size);
  }
  const elf = new ElfFile(bytes);
  for (const { name, off, size } of elf.sections) if (KEPT_SECTIONS.includes(name)) load(off, size);
  return elf;
}

function isKept(names: Uint8Array, start: number): boolean {
  for (let i = 0; i < KEPT_SYMBOLS.length; i++) if (startsWith(names, start, KEPT_SYMBOLS[i])) return true;
  return false;
}

/** The functions, renamed, in the room of the table that they came from. */
function renamedSymbols(elf: ElfFile, strings: ByteWriter): Uint8Array {
  const section = elf.symbolTable ?? elf.section('.dynsym');
  if (!section) return new Uint8Array(ELF_SIZE.symbol);
  const table = section.data;
  const fields = new DataView(table.buffer, table.byteOffset, table.length);
  const names = elf.sections[section.link].data;
  strings.reserve(names.length);
  let length = ELF_SIZE.symbol;
  for (let at = length; at + ELF_SIZE.symbol <= table.length; at += ELF_SIZE.symbol) {
    const start = fields.getUint32(at, true);
    const type = table[at + SYMBOL.info] & 0xf;
    const kept = isKept(names, start);
    if (fields.getUint16(at + SYMBOL.section, true) === 0 || !(kept || type === STT.func)) continue;
    for (let i = 0; i < ELF_SIZE.symbol; i += 4) fields.setInt32(length + i, fields.getInt32(at + i));
    fields.setUint32(length, strings.length, true);
    table[length + SYMBOL.info] = GLOBAL_BINDING | type;
    length += ELF_SIZE.symbol;
    if (kept) strings.copy(names, start, names.indexOf(0, start) + 1);
    else writeHostName(strings, names, start);
  }
  return table.subarray(0, length);
}

function newHeader(fields: Partial<Record<keyof typeof SECTION, number>>, from?: Uint8Array): Buffer {
  const header = from ? Buffer.from(from) : Buffer.alloc(ELF_SIZE.sectionHeader);
  for (const [field, value] of Object.entries(fields)) header.writeUInt32LE(value, SECTION[field as 'name']);
  return header;
}

/** A sparse file. Sections keep their numbers and places, so symbols and program headers stay true. */
function outlinePieces(elf: ElfFile): Piece[] {
  const strings = new ByteWriter().u8(0);
  const named = (name: string): number => strings.cString(name).length - name.length - 1;
  const outlineHeader = ({ index, name, flags }: ElfSection): Buffer => {
    if (!flags.alloc) return newHeader({ type: SHT.null });
    const start = elf.header.shoff + index * ELF_SIZE.sectionHeader;
    const emptied = KEPT_SECTIONS.includes(name) ? {} : { type: SHT.nobits };
    const link = name === '.dynamic' ? elf.sections.length + 1 : 0;
    const original = elf.bytes.subarray(start, start + ELF_SIZE.sectionHeader);
    return newHeader({ name: named(name), link, info: 0, ...emptied }, original);
  };
  const headers = elf.sections.map(outlineHeader);
  const [symtab, strtab] = [named('.symtab'), named('.strtab')];
  const symbols = renamedSymbols(elf, strings);
  const tableAt = Math.ceil(elf.bytes.length / 8) * 8;
  const symbolsAt = tableAt + (headers.length + 2) * ELF_SIZE.sectionHeader;
  const stringsAt = symbolsAt + symbols.length;
  const symbolFields = { link: headers.length + 1, info: 1, entrySize: ELF_SIZE.symbol };
  headers.push(
    newHeader({ name: symtab, type: SHT.symtab, offset: symbolsAt, size: symbols.length, ...symbolFields }),
    newHeader({ name: strtab, type: SHT.strtab, offset: stringsAt, size: strings.length }),
  );

  const { phoff, phnum, phentsize } = elf.header;
  const start = Buffer.from(elf.bytes.subarray(0, phoff + phnum * phentsize));
  start.writeBigUInt64LE(BigInt(tableAt), HEADER.shoff);
  start.writeUInt16LE(headers.length, HEADER.shnum);
  start.writeUInt16LE(headers.length - 1, HEADER.shstrndx);
  const kept = elf.sections.filter(({ name }) => KEPT_SECTIONS.includes(name));
  return [
    [0, start],
    ...kept.map(({ off, data }): Piece => [off, data]),
    [tableAt, Buffer.concat(headers)],
    [symbolsAt, symbols],
    [stringsAt, strings.view()],
  ];
}

function withFile<T>(path: string, flags: 'r' | 'wx', use: (file: number) => T): T {
  const file = openSync(path, flags, 0o700);
  try {
    return use(file);
  } finally {
    closeSync(file);
  }
}

/** A folder for GDB's `sysroot`, which holds an outline at the path of each host file. */
export class Outlines {
  constructor(readonly root: string) {
    mkdirSync(root);
  }

  /** A file that cannot be outlined stands for itself. */
  add(path: string): void {
    // Not `join`: GDB keeps the `..` parts too.
    const outline = this.root + path;
    if (!resolve(outline).startsWith(`${this.root}/`) || existsSync(outline) || !existsSync(path)) return;
    mkdirSync(dirname(outline), { recursive: true });
    const elf = withFile(path, 'r', (file) =>
      tolerate(
        () => readNeededParts(file),
        () => {},
      ),
    );
    if (!elf) symlinkSync(path, outline);
    else {
      withFile(outline, 'wx', (file) => {
        for (const [offset, bytes] of outlinePieces(elf)) writeSync(file, bytes, 0, bytes.length, offset);
      });
    }
  }
}
