// Putting DWARF into an executable or a shared library.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import zlib from 'node:zlib';
import { ByteWriter } from '../../writer/bytes.js';
import { SHF, SHT } from '../read/elf/constants.js';
import { type DebugSection, isDebugSection } from './debug-sections.js';
import { editElf, type NewSection, type Replacement } from './edit.js';
import { ElfFile, type ElfSection } from './elf.js';
import type { Pieces } from './pieces.js';

const BUILD_ID = '.note.gnu.build-id';
const NT_GNU_BUILD_ID = 3;

export interface LinkedDwarf {
  /** The file's own debug sections that are to stay. */
  existing: ReadonlyMap<string, Uint8Array>;
  /** Each stands in for an `existing` one of its name. */
  added: readonly DebugSection[];
  /** A new symbol table. */
  replace?: Replacement[];
}

function debugLink(name: string, debugFile: Uint8Array): NewSection {
  const bytes = new ByteWriter().cString(basename(name)).align(4).u32(zlib.crc32(debugFile)).view();
  return { name: '.gnu_debuglink', bytes, alignment: 4 };
}

/** The note is not loaded, as the file's segments stay as they are. Debuggers read it from the file. */
function withBuildId(file: Uint8Array): Uint8Array {
  const id = createHash('sha1').update(file).digest();
  const bytes = new ByteWriter().u32(4).u32(id.length).u32(NT_GNU_BUILD_ID).cString('GNU').bytes(id).view();
  return editElf(new ElfFile(file), {
    add: [{ name: BUILD_ID, bytes, alignment: 4, fields: { type: SHT.note } }],
  }).join();
}

function strip(debugFile: Uint8Array, name: string): Pieces {
  const elf = new ElfFile(debugFile);
  const table = elf.symbolTable;
  const isSymbolData = ({ index, link }: ElfSection): boolean =>
    table !== undefined && (index === table.index || index === table.link || link === table.index);
  return editElf(elf, {
    drop: (section) => isDebugSection(section) || isSymbolData(section),
    add: [debugLink(name, debugFile)],
  });
}

/** The file with other DWARF or, given a name for a debug file, stripped and tied to that file by name and by build id. */
export function replaceLinkedDwarf(
  elf: ElfFile,
  { existing, added, replace }: LinkedDwarf,
  separateDebug?: string,
): { artifact: Pieces; debugFile?: Uint8Array } {
  // `.debug_gdb_scripts` is loaded, and stays where it is.
  const isLoaded = (name: string): boolean => ((elf.section(name)?.flags ?? 0) & SHF.alloc) !== 0;
  const sections = new Map([...existing, ...added.map(({ name, bytes }) => [name, bytes] as const)]);
  const add = Array.from(sections, ([name, bytes]) => ({ name, bytes })).filter(({ name }) => !isLoaded(name));
  const whole = editElf(elf, { drop: isDebugSection, add, replace });
  if (separateDebug === undefined) return { artifact: whole };
  const debugFile = elf.section(BUILD_ID) ? whole.join() : withBuildId(whole.join());
  return { artifact: strip(debugFile, separateDebug), debugFile };
}
