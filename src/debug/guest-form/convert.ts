// `attach` and `redwarf/register` write the host form, and neither the module nor its map need be at hand in a session.
// So the guest form is made from the DWARF itself. Each entry keeps its offset in its unit, and new ones go at the end.
import { RUNTIME_UNIT } from '../../../transform/entries/output-unit.js';
import { OBJECT_TYPES } from '../../../transform/pointers/guest.js';
import { ANNOUNCEMENT, MODULE_QUERY, NAMES } from '../../../transform/pointers/protocol.js';
import { isPointerTag, underlying } from '../../../transform/source/types.js';
import { ByteWriter } from '../../../writer/bytes.js';
import { readDebugSections } from '../../native/debug-sections.js';
import { editElf } from '../../native/edit.js';
import { ElfFile } from '../../native/elf.js';
import { DW_AT, DW_FORM, DW_LLE, DW_OP, DW_TAG } from '../../read/dwarf/constants.js';
import { Dwarf } from '../../read/dwarf/dwarf.js';
import type { Attribute, Entry } from '../../read/dwarf/entry.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { tolerate } from '../../read/errors.js';
import { bytesOf, ExpressionConverter, operationsOf, type Ranged } from './expressions.js';

/** The entries that are added, by the order of their abbreviations: a tag, and pairs of an attribute and its form. */
const ADDED = {
  procedure: [DW_TAG.dwarf_procedure, DW_AT.location, DW_FORM.exprloc],
  pointer: [DW_TAG.pointer_type, DW_AT.byte_size, DW_FORM.data1, DW_AT.type, DW_FORM.ref4],
  use: [DW_TAG.typedef, DW_AT.type, DW_FORM.ref4],
};
/** In the header of a unit of DWARF 5. */
const ABBREVIATIONS_AT = 8;
const CALL_SIZE = 5;
/** They name units by their offsets, or patch the sections as they were. */
const OUTDATED = /^\.(rela\.debug_.*|debug_aranges|debug_names|gdb_index)$/;
const SCALARS: unknown[] = [DW_TAG.base_type, DW_TAG.enumeration_type];

const rangedLocations = (entry: Entry): Ranged[] =>
  entry.locations().map((it) => ({ from: it.from, to: it.to, operations: operationsOf(it, entry.unit) }));

const childNamed = (entry: Entry | undefined, name: string): Entry | undefined =>
  entry?.children().find((child) => child.string(DW_AT.name) === name);

/** The type of pointer variables, if this is the two-faced type of the same pointer in memory. LLDB's face names it. */
function variablePointer(type: Entry | undefined): Entry | undefined {
  if (type?.tag !== DW_TAG.typedef || !type.has(DW_AT.specification)) return undefined;
  const wrapper = type.reference(DW_AT.specification)?.reference(DW_AT.type);
  const pointer = childNamed(wrapper, NAMES.hostPointer)?.type?.type;
  // The assignable form makes it `const`.
  return pointer?.tag === DW_TAG.const_type ? pointer.type : pointer;
}

/** The sections that change. */
interface Output {
  info: ByteWriter;
  abbreviations: ByteWriter;
  lists: ByteWriter;
}

class ModuleConverter {
  private readonly expressions: ExpressionConverter;
  private readonly pointerSize: number;
  private readonly abbreviationsAt: number;
  private readonly firstAddedCode: number;
  /** By the offset of an old location list. */
  private readonly newLists = new Map<number, number>();
  /** What to add to an offset in the old unit for its place in the output. */
  private shift = 0;

  constructor(
    private readonly memory: Entry,
    private readonly out: Output,
  ) {
    const { unit } = memory;
    this.pointerSize = childNamed(unit.root, NAMES.memory64) ? 8 : 4;
    this.expressions = new ExpressionConverter(rangedLocations(memory), this.pointerSize);
    this.abbreviationsAt = out.abbreviations.length;
    this.firstAddedCode = unit.abbreviations.length;
    for (const [index, [tag, ...specs]] of Object.values(ADDED).entries()) {
      out.abbreviations
        .uleb(this.firstAddedCode + index)
        .uleb(tag)
        .u8(0);
      for (const number of [...specs, 0, 0]) out.abbreviations.uleb(number);
    }
    const old = unit.open('.debug_abbrev', unit.open('.debug_info', unit.offset + ABBREVIATIONS_AT).u32());
    out.abbreviations.copy(old.bytes, old.pos, old.end).u8(0);
  }

  convert(unit: Unit): void {
    const { info } = this.out;
    const start = info.length;
    this.shift = start - unit.offset;
    info.copy(unit.cursor.bytes, unit.offset, unit.end - 1).patchU32(start + ABBREVIATIONS_AT, this.abbreviationsAt);
    for (let index = 0; index < unit.entries.count; index++) this.convertEntry(unit.entry(index));
    info.u8(0).endLength(start + 4);
  }

  private convertEntry(entry: Entry): void {
    const { info } = this.out;
    const { unit, tag } = entry;
    for (const attribute of entry.attributes()) {
      const { name, form, start } = attribute;
      if (form === DW_FORM.exprloc) this.convertExpression(unit, attribute);
      else if (name === DW_AT.location) info.patchU32(start + this.shift, this.convertList(entry, attribute.value));
      else if (name === DW_AT.byte_size && isPointerTag(tag)) info.buffer[start + this.shift] = this.pointerSize;
      else if (name === DW_AT.type) {
        const pointer = variablePointer(entry.reference(name));
        if (pointer) info.patchU32(start + this.shift, pointer.offset - unit.offset);
      }
    }
    // See `forUnit` of the guest form.
    if (unit === this.memory.unit || !OBJECT_TYPES.has(tag) || entry.has(DW_AT.data_location) || variablePointer(entry))
      return;
    const pointer = this.add('pointer', unit);
    info.u8(this.pointerSize).u32(entry.offset - unit.offset);
    this.add('use', unit);
    info.u32(pointer);
  }

  /** Starts an entry, and gives its offset in the unit. */
  private add(kind: keyof typeof ADDED, unit: Unit): number {
    const offset = this.out.info.length - this.shift - unit.offset;
    this.out.info.uleb(this.firstAddedCode + Object.keys(ADDED).indexOf(kind));
    return offset;
  }

  /** One that has grown becomes a call of a procedure (DWARF 5, section 2.5.1.5). */
  private convertExpression(unit: Unit, { value: start, end }: Attribute): void {
    const { info } = this.out;
    const operations = operationsOf({ bytes: unit.cursor.bytes, start, end }, unit);
    const converted = this.expressions.convert(operations);
    if (converted === operations) return;
    let bytes = bytesOf(converted);
    if (bytes.length > end - start) {
      if (end - start < CALL_SIZE) unit.cursor.fail('an expression has no room for the guest form', start);
      const procedure = this.add('procedure', unit);
      info.uleb(bytes.length).bytes(bytes);
      bytes = new ByteWriter().u8(DW_OP.call4).u32(procedure).view();
    }
    info.buffer.fill(DW_OP.nop, start + this.shift, end + this.shift).set(bytes, end + this.shift - bytes.length);
  }

  private convertList(variable: Entry, offset: number): number {
    const { lists } = this.out;
    if (this.newLists.has(offset)) return this.newLists.get(offset) as number;
    this.newLists.set(offset, lists.length);
    const mayHoldPointers = variable.type !== undefined && !SCALARS.includes(underlying(variable.type)?.tag);
    for (const entry of rangedLocations(variable)) {
      const operations = this.expressions.convert(entry.operations);
      const isSilent = mayHoldPointers && operations === entry.operations;
      for (const part of isSilent ? this.expressions.withMemoryNamed(entry) : [{ ...entry, operations }]) {
        const bytes = bytesOf(part.operations);
        lists.u8(DW_LLE.start_end).u64(BigInt(part.from)).u64(BigInt(part.to)).uleb(bytes.length).bytes(bytes);
      }
    }
    lists.u8(DW_LLE.end_of_list);
    return this.newLists.get(offset) as number;
  }
}

/** The variable that spans a module's memory, if this unit has it in the host form. It is the module's last unit. */
function hostFormMemory(unit: Unit): Entry | undefined {
  const memory = unit.root.name === RUNTIME_UNIT ? childNamed(unit.root, NAMES.memory) : undefined;
  const tags = [ANNOUNCEMENT, MODULE_QUERY].map((tag) =>
    Buffer.from(new ByteWriter().u8(DW_OP.const8u).u64(tag).view()),
  );
  // In the guest form, a place announces its base or has none.
  const addsBase = ({ operations }: Ranged): boolean =>
    operations.length > 1 && !tags.some((tag) => Buffer.from(bytesOf(operations)).includes(tag));
  const places = memory ? rangedLocations(memory) : [];
  return places.length > 0 && places.every(addsBase) ? memory : undefined;
}

function converted(bytes: Uint8Array): Uint8Array | undefined {
  const elf = new ElfFile(bytes);
  const sections = readDebugSections(elf);
  const units = new Dwarf(sections, 'artifact').units.filter(({ cursor }) => cursor.label === '.debug_info');
  const memories = units.map(hostFormMemory);
  if (!memories.some(Boolean)) return undefined;
  const copyOf = (name: string): ByteWriter => new ByteWriter().bytes(sections.get(name) ?? []);
  const out = { info: new ByteWriter(), abbreviations: copyOf('.debug_abbrev'), lists: copyOf('.debug_loclists') };
  const converters = memories.map((memory) => memory && new ModuleConverter(memory, out));
  for (const [index, unit] of units.entries()) {
    let last = index;
    while (last < units.length - 1 && units[last].root.name !== RUNTIME_UNIT) last++;
    // The host's own units come first, and have other abbreviations.
    const converter = unit.abbreviations === units[last].abbreviations ? converters[last] : undefined;
    if (converter) converter.convert(unit);
    else out.info.copy(unit.cursor.bytes, unit.offset, unit.end);
  }
  sections.set('.debug_info', out.info.view()).set('.debug_abbrev', out.abbreviations.view());
  if (out.lists.length > 0) sections.set('.debug_loclists', out.lists.view());
  const add = Array.from(sections, ([name, bytes]) => ({ name, bytes })).filter(({ name }) => !OUTDATED.test(name));
  return editElf(elf, { drop: ({ name }) => OUTDATED.test(name), add }).join();
}

/** A linked ELF file or a JIT image, with its guests in the guest form. Nothing, if none of them has the host form. */
export function guestFormOf(bytes: Uint8Array, name: string): Uint8Array | undefined {
  if (!Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).includes(`${NAMES.memory}\0`)) return undefined;
  return tolerate(
    () => converted(bytes),
    ({ message }) => console.error(`redwarf: ${name} keeps the pointers of a plain debugger: ${message}`),
  );
}
