import type { MapValue, OffsetMap } from '../../map/types.js';
import { artifactError, type ElfFile, STT } from '../../native/elf.js';
import { DW_AT, DW_TAG } from '../../read/dwarf/constants.js';
import type { Dwarf } from '../../read/dwarf/dwarf.js';
import type { Entry } from '../../read/dwarf/entry.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { entriesTagged } from './definitions.js';
import { staticAddress } from './locations.js';
import type { Match } from './match.js';

const ALIASES: number[] = [DW_TAG.typedef, DW_TAG.const_type, DW_TAG.volatile_type, DW_TAG.atomic_type];
const CONTAINERS: number[] = [...ALIASES, DW_TAG.pointer_type, DW_TAG.array_type, DW_TAG.reference_type];
const MAX_TYPE_DEPTH = 16;

function stripped(type: Entry | undefined, tags: number[]): Entry | undefined {
  for (let depth = 0; type && tags.includes(type.tag) && depth < MAX_TYPE_DEPTH; depth++) type = type.type;
  return type;
}

function membersOf(type: Entry | undefined): Entry[] {
  const struct = stripped(type, CONTAINERS);
  return (struct?.reference(DW_AT.signature) ?? struct)?.children() ?? [];
}

function offsetOf(member: Entry): number {
  return member.number(DW_AT.data_member_location) ?? 0;
}

/** What is at an offset in a member. The instance holds a pointer in place of anything that is imported. */
function within(member: Entry, offset: number): MapValue {
  const isImport = stripped(member.type, ALIASES)?.tag === DW_TAG.pointer_type;
  if (isImport) return { load: { load: 'context', offset: offsetOf(member) }, offset };
  return { load: 'context', offset: offsetOf(member) + offset };
}

function memoryIn(member: Entry | undefined): { base: MapValue } | null {
  const data = membersOf(member?.type).find(({ name }) => name === 'data');
  return member && data ? { base: within(member, offsetOf(data)) } : null;
}

/** Where the instance keeps the memories and globals. Its layout differs between versions, so DWARF tells it. */
export function instanceLayout(
  dwarf: Dwarf,
  instanceType: string,
  { module, match }: { module: WasmModule; match: Match },
): Pick<OffsetMap, 'memories' | 'globals'> {
  let members: Entry[] = [];
  for (const unit of dwarf.units) {
    for (const entry of entriesTagged(unit, DW_TAG.structure_type)) {
      if (members.length === 0 && entry.name === instanceType) members = membersOf(entry);
    }
  }
  const named = (name?: string): Entry | undefined => members.find((member) => name && member.name === name);
  const sole =
    module.memories.length === 1
      ? members.find(({ type }) => /memory_t$/.test(stripped(type, [DW_TAG.pointer_type])?.name ?? ''))
      : undefined;
  return {
    memories: module.memories.map((_, index) => memoryIn(sole ?? named(match.memories.get(index)))),
    globals: [...match.globals]
      .sort(([a], [b]) => a - b)
      .flatMap(([index, name]) => {
        const member = module.globals[index].type !== 'ref' && named(name);
        return member ? [{ index, at: within(member, 0) }] : [];
      }),
  };
}

/** The instance that the user says is the only one. */
export function namedInstance(elf: ElfFile, name: string): MapValue {
  const found = elf.symbols.filter((symbol) => symbol.name === name && symbol.type === STT.object && symbol.section);
  if (found.length === 1) return { address: found[0].value };
  throw artifactError(`--instance ${name}: the file has ${found.length} static variables of that name, and needs one`);
}

/**
 * The host's one static instance, if it can hold no other: no further variable or member has the instance's type or
 * points to it.
 */
export function soleInstance(
  dwarf: Dwarf,
  instanceType: string,
  isGenerated: (entry: Entry) => boolean,
): MapValue | undefined {
  const addresses = new Set<number | undefined>();
  for (const unit of dwarf.units) {
    const verdicts = new Map<number, boolean>();
    for (const entry of entriesTagged(unit, DW_TAG.variable, DW_TAG.member)) {
      const { type } = entry;
      if (!type || entry.has(DW_AT.declaration)) continue;
      if (!verdicts.has(type.offset)) verdicts.set(type.offset, stripped(type, CONTAINERS)?.name === instanceType);
      if (!verdicts.get(type.offset) || isGenerated(entry)) continue;
      addresses.add(stripped(type, ALIASES)?.name === instanceType ? staticAddress(entry) : undefined);
    }
  }
  const [address] = addresses;
  return addresses.size === 1 && address ? { address } : undefined;
}
