// Attaching with a map that fits any ELF file: what the artifact already says of its code, and what we add to that.
import { callConvention, unwoundCode } from '../../../transform/unwind.js';
import { ArtifactSymbols, type Misfit } from '../../map/artifact-symbols.js';
import { parseMap } from '../../map/parse.js';
import type { NativeCode, ParsedMap } from '../../map/parsed.js';
import type { ArtifactMap } from '../../map/types.js';
import { inflateSection } from '../../native/debug-sections.js';
import { artifactError, type ElfFile, type ElfSection } from '../../native/elf.js';
import { replaceLinkedDwarf } from '../../native/linked.js';
import { addObjectDwarf, sharedDebugSections, unrelocated } from '../../native/object/dwarf.js';
import { DebugEdit } from '../../native/section-edit.js';
import { DW_AT, DW_CC, DW_OP, DW_TAG } from '../../read/dwarf/constants.js';
import { Dwarf } from '../../read/dwarf/dwarf.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { readFrames } from '../../read/dwarf/frames.js';
import type { ObjectLayout } from '../../read/elf/object-layout.js';
import { InputError } from '../../read/errors.js';
import type { AttachOptions, Derivation } from '../adapter.js';
import type { Code } from './kept-lines.js';
import { intersect, normalize, type Ranges } from './ranges.js';
import { retire } from './retire.js';

const MAX_NAMED = 5;
const ELSEWHERE =
  "The artifact's own debug information is in a separate file, which debuggers now pass over. To have both, attach before you strip.";
const importNote = (name: string): string =>
  `The object imports ${name}. If a shared library defines it, attach after linking, or values are read from the wrong place.`;

/** A section's bytes with the addresses that the map was given. */
type Read = (section: ElfSection) => Uint8Array;

const rangeOf = ({ address, size }: NativeCode): Ranges => [Number(address), Number(address) + size];
const overlaps = (small: Ranges, large: Ranges): boolean => intersect(small, large).length > 0;

function refuse(misfits: Misfit[]): never {
  const named = misfits.slice(0, MAX_NAMED).map(({ path, message }) => `${path}: ${message}`);
  if (misfits.length > MAX_NAMED) named.push(`and ${misfits.length - MAX_NAMED} more`);
  throw new InputError(named.join('; '), 'map');
}

/** The code that the artifact's own tables unwind. */
function unwoundRanges(elf: ElfFile, read: Read, isObject: boolean): Ranges {
  const ranges = elf.sections.flatMap((section) => {
    const { name, addr } = section;
    if (name !== '.eh_frame' && name !== '.debug_frame') return [];
    const entries = readFrames(read(section), name, { address: isObject ? 0 : addr, input: 'artifact' });
    // A linker leaves those of discarded code at 0.
    return entries.flatMap(({ address, size }) => (address > 0 ? [address, address + size] : []));
  });
  return normalize(ranges);
}

/** The artifact's own entries for some code: each unit that covers any of it, and the functions there that do. */
function describing(dwarf: Dwarf, code: Ranges): Code[] {
  const found: Code[] = [];
  const add = (entry: Entry): boolean => {
    const ranges = intersect(normalize(entry.ranges()), code);
    return ranges.length > 0 && found.push({ entry, ranges }) > 0;
  };
  for (const unit of dwarf.units) {
    if (unit.isTypeUnit || !add(unit.root)) continue;
    const { count, tags } = unit.entries;
    for (let index = 0; index < count; index++) if (tags[index] === DW_TAG.subprogram) add(unit.entry(index));
  }
  return found;
}

/** GCC marks no function as not to be called, and LLVM gives none the CFA as its frame base. We do both. */
function isOurs(entry: Entry): boolean {
  const frameBase = entry.attribute(DW_AT.frame_base);
  const isCfa = frameBase !== undefined && entry.unit.cursor.bytes[frameBase.end - 1] === DW_OP.call_frame_cfa;
  return isCfa && entry.number(DW_AT.calling_convention) === DW_CC.nocall;
}

/** Leaves in the map only what the artifact lacks. Returns the artifact's entries that ours are to replace. */
function reconcile(map: ParsedMap, dwarf: Dwarf, unwound: Ranges): Code[] {
  const rangesOf = (code: NativeCode[]): Ranges => normalize(code.flatMap(rangeOf));
  for (const code of [...map.functions, ...map.stubs]) if (overlaps(rangeOf(code), unwound)) code.frame = [];
  // A stub's own source says more than the name that we have for it.
  const described = normalize(describing(dwarf, rangesOf(map.stubs)).flatMap(({ ranges }) => ranges));
  map.stubs = map.stubs.filter(
    (stub) => stub.frame.length + stub.clobbered.length > 0 || !overlaps(rangeOf(stub), described),
  );
  const replaced = describing(dwarf, rangesOf([...map.functions, ...map.stubs]));
  if (replaced.some(({ entry }) => isOurs(entry)))
    throw artifactError(
      "it already has a module's source-level DWARF for this code: attach to the file as it was compiled",
    );
  return replaced;
}

function refuseUnreadable(elf: ElfFile): void {
  if (elf.header.type === 'core') throw artifactError('this is a core dump: attach to the program that it came from');
  const old = elf.sections.find(({ name }) => name.startsWith('.zdebug_'));
  if (old)
    throw artifactError(
      `${old.name} is compressed in the old way: run objcopy --decompress-debug-sections on the file`,
    );
}

function forObject(elf: ElfFile, layout: ObjectLayout, map: ParsedMap, edit: DebugEdit): Derivation['deliver'] {
  return (added) => ({
    artifact: addObjectDwarf(elf, layout, {
      edit,
      added,
      convention: callConvention(map.arch),
      frames: unwoundCode(map),
    }),
  });
}

/** For an object, an executable or a shared library, and a map of its code. */
export function deriveWithMap(elf: ElfFile, given: ArtifactMap, { separateDebug }: AttachOptions): Derivation {
  refuseUnreadable(elf);
  const symbols = new ArtifactSymbols(elf);
  const { layout } = symbols;
  if (layout && separateDebug !== undefined)
    throw artifactError(
      'an object cannot have a separate debug file: attach to the linked program, or split that with objcopy',
    );
  const map = parseMap(given, undefined, symbols);
  if (symbols.misfits.length > 0) refuse(symbols.misfits);

  const read: Read = (section) =>
    elf.contents(section, inflateSection, layout && ((symbol) => layout.addressOf(symbol)));
  const own = [...sharedDebugSections(elf)];
  const dwarf = new Dwarf(new Map(own.map(([name, section]) => [name, read(section)])), 'artifact', true);
  if (dwarf.damage.length > 0) throw artifactError(`its DWARF is damaged: ${dwarf.damage[0]}`);
  const replaced = reconcile(map, dwarf, unwoundRanges(elf, read, layout !== undefined));
  const original = layout ? new Map(own.map(([name, section]) => [name, unrelocated(section)])) : dwarf.sections;
  const edit = new DebugEdit(original, layout !== undefined, layout !== undefined && elf.arch === 'riscv64');
  const existing = retire(dwarf, replaced, [], edit);
  const notes = (layout?.data ?? []).filter(({ section }) => section === 0).map(({ name }) => importNote(name));
  if (elf.section('.gnu_debuglink') && dwarf.units.length === 0) notes.push(ELSEWHERE);
  const deliver: Derivation['deliver'] = layout
    ? forObject(elf, layout, map, edit)
    : (added) => replaceLinkedDwarf(elf, { existing, added }, separateDebug);
  return { maps: [], parsed: map, isLinkable: layout !== undefined, notes, existing, deliver };
}
