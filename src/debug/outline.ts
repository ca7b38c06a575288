// An engine defines `main`, `insert` and `malloc` too, and a debugger would stop in all of them. So it gets an outline
// of each host file: enough to unwind and to name frames, under names that no guest has. It also loads much faster.
import {
  closeSync,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  statSync,
  symlinkSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { NAMES } from '../../transform/pointers/protocol.js';
import { ByteWriter } from '../../writer/bytes.js';
import { addString, SYMBOL_TABLE, stringTable, writeSectionHeader } from '../../writer/elf.js';
import { artifactCursor, ElfFile, type ElfSection } from '../native/elf.js';
import { FILE_HEADER, isElf, SECTION_HEADER } from '../read/elf/codec.js';
import { SHF, SHT } from '../read/elf/constants.js';
import { unlessDamaged } from '../read/errors.js';
import { cacheKey, readCache, writeCache } from '../system/cache.js';
import { fileVersion } from '../system/file-version.js';
import { hostSymbols } from './host-symbols.js';

const KEPT_SECTIONS = ['.interp', '.dynamic', '.eh_frame'];
const READ_SECTIONS = [...KEPT_SECTIONS, '.debug_str', '.gnu_debuglink'];

/** A smaller file is outlined as quickly as it is read from the cache. */
const WORTH_KEEPING = 2 ** 19;

/** Bytes, and where in a file they go. */
type Piece = [offset: number, bytes: Uint8Array];

/** Node is 100 MB, and we need a tenth of it. The rest of the buffer is never touched, so it costs nothing. */
function readNeededParts(file: number): ElfFile | undefined {
  const bytes = Buffer.alloc(fstatSync(file).size);
  const load = (offset: number, size: number): unknown => readSync(file, bytes, offset, size, offset);
  load(0, Math.min(bytes.length, 4096));
  if (!isElf(bytes)) return undefined;
  const table = FILE_HEADER.read(artifactCursor(bytes, 'ELF header')).shoff;
  if (table === 0 || table > bytes.length) return undefined;
  load(table, bytes.length - table);
  const { header, sections, symbolTable } = new ElfFile(bytes);
  const symbols = symbolTable ?? sections.find(({ type }) => type === SHT.dynsym);
  for (const section of [sections[header.shstrndx], symbols, symbols && sections[symbols.link]]) {
    if (section) load(section.offset, section.size);
  }
  const elf = new ElfFile(bytes);
  for (const { name, offset, size } of elf.sections) if (READ_SECTIONS.includes(name)) load(offset, size);
  return elf;
}

function contents(elf: ElfFile, name: string): Buffer {
  const { buffer, byteOffset, length } = elf.section(name)?.data ?? new Uint8Array();
  return Buffer.from(buffer, byteOffset, length);
}

/** Where a separate debug file beside this one would be. */
function linkedFile(elf: ElfFile, path: string): string | undefined {
  const [link] = contents(elf, '.gnu_debuglink').toString().split('\0');
  return link === '' ? undefined : resolve(dirname(path), link);
}

/** This file, if `attach` has put a guest's DWARF into it, or else the debug file beside it that may have that. */
function fileWithGuest(elf: ElfFile, path: string): string | undefined {
  if (contents(elf, '.debug_str').includes(`${NAMES.memory}\0`)) return path;
  const separate = linkedFile(elf, path);
  return separate && existsSync(separate) ? separate : undefined;
}

/** A sparse file. Sections keep their numbers and places, so symbols and program headers stay true. */
function outlinePieces(elf: ElfFile, commonName?: string): Piece[] {
  const [strings, headers] = [stringTable(), new ByteWriter()];
  const stringsIndex = elf.sections.length + 1;
  const outlineHeader = (section: ElfSection): Uint8Array => {
    const { name, flags, type } = section;
    if (!(flags & SHF.alloc)) return SECTION_HEADER.encode({});
    const fields = {
      type: KEPT_SECTIONS.includes(name) ? type : SHT.nobits,
      link: name === '.dynamic' ? stringsIndex : 0,
    };
    // A debugger may take the contents of a read-only section from the file.
    return elf.editedHeader(section, {
      ...fields,
      flags: flags | SHF.write,
      nameOffset: addString(strings, name),
      info: 0,
    });
  };
  for (const section of elf.sections) headers.bytes(outlineHeader(section));
  const [symtab, strtab] = [addString(strings, '.symtab'), addString(strings, '.strtab')];
  const symbols = hostSymbols(elf, strings, commonName);
  const tableAt = Math.ceil(elf.bytes.length / 8) * 8;
  const symbolsAt = tableAt + headers.length + 2 * SECTION_HEADER.size;
  const stringsAt = symbolsAt + symbols.length;
  const symbolFields = { nameOffset: symtab, offset: symbolsAt, size: symbols.length, link: stringsIndex };
  writeSectionHeader(headers, { ...SYMBOL_TABLE, ...symbolFields });
  writeSectionHeader(headers, { nameOffset: strtab, type: SHT.strtab, offset: stringsAt, size: strings.length });

  const { phoff, phnum, phentsize } = elf.header;
  const start = new Uint8Array(elf.bytes.subarray(0, phoff + phnum * phentsize));
  FILE_HEADER.patch(start, 0, { shoff: tableAt, shnum: stringsIndex + 1, shstrndx: stringsIndex });
  const kept = elf.sections.filter(({ name }) => KEPT_SECTIONS.includes(name));
  return [
    [0, start],
    ...kept.map(({ offset, data }): Piece => [offset, data]),
    [tableAt, headers.view()],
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

function writePieces(path: string, pieces: Piece[]): void {
  withFile(path, 'wx', (file) => {
    for (const [offset, bytes] of pieces) writeSync(file, bytes, 0, bytes.length, offset);
  });
}

function readHostFile(path: string): ElfFile | undefined {
  return withFile(path, 'r', (file) => unlessDamaged(() => readNeededParts(file)));
}

export function holdsGuest(path: string): boolean {
  const elf = existsSync(path) && readHostFile(path);
  return Boolean(elf && fileWithGuest(elf, path));
}

export interface OutlineStyle {
  /** Gives other contents for a file that holds a guest, if it needs them. */
  convert?: (bytes: Uint8Array, path: string) => Uint8Array | undefined;
  /** Whether a large file's functions go by the file's name. */
  isBrief?: boolean;
}

/** A folder for GDB's `sysroot`, which holds an outline at the path of each host file. */
export class Outlines {
  constructor(
    readonly root: string,
    private readonly style: OutlineStyle = {},
  ) {
    mkdirSync(root, { recursive: true });
  }

  /** A file that holds a guest, or cannot be outlined, stands for itself. */
  add(path: string): void {
    // Not `join`: GDB keeps the `..` parts too.
    const outline = this.root + path;
    if (!resolve(outline).startsWith(`${this.root}/`) || existsSync(outline) || !existsSync(path)) return;
    mkdirSync(dirname(outline), { recursive: true });
    const { convert, isBrief } = this.style;
    const key = statSync(path).size >= WORTH_KEEPING && cacheKey('outline', path, fileVersion(path), isBrief);
    const kept = key && readCache<{ pieces: Piece[]; link?: string }>(key);
    // The file that a link names may have appeared since, with a guest in it.
    if (kept && !(kept.link && existsSync(kept.link))) {
      writePieces(outline, kept.pieces);
      return;
    }
    const elf = readHostFile(path);
    const guestFile = elf && fileWithGuest(elf, path);
    // A separate debug file has all that the stripped one has.
    const converted = guestFile && convert?.(readFileSync(guestFile), guestFile);
    if (converted) writeFileSync(outline, converted, { mode: 0o700 });
    else if (!elf || guestFile) symlinkSync(path, outline);
    else {
      const pieces = outlinePieces(elf, isBrief ? basename(path).replace(/\W.*/s, '') : undefined);
      writePieces(outline, pieces);
      if (key) writeCache(key, { pieces, link: linkedFile(elf, path) });
    }
  }
}
