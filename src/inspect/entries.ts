import { DW_AT, DW_TAG } from '../read/dwarf/constants.js';
import type { Entry } from '../read/dwarf/entry.js';
import type { Unit } from '../read/dwarf/unit.js';
import { tolerate } from '../read/errors.js';

const MAX_SCOPES = 64;
const MAY_BE_ANONYMOUS: number[] = [DW_TAG.namespace, DW_TAG.structure_type, DW_TAG.class_type, DW_TAG.union_type];

/** For facts that only help to name or find an entry: its damage is reported where the entry itself is shown. */
export function quietly<T>(read: () => T): T | undefined {
  return tolerate(read, () => {});
}

export function inherited<T>(entry: Entry, name: number, read: (holder: Entry) => T): T | undefined {
  const holder = entry.holderOf(name);
  return holder && read(holder);
}

export function linkageName(entry: Entry): string | undefined {
  const read = (name: number): string | undefined => inherited(entry, name, (holder) => holder.string(name));
  return read(DW_AT.linkage_name) ?? read(DW_AT.MIPS_linkage_name);
}

/** Its name after those of the namespaces, types and functions in which it was declared: `geometry::Point::x`. */
export function qualifiedName(entry: Entry): string | undefined {
  const parts: string[] = [];
  let scope: Entry | undefined = entry;
  for (let step = 0; scope && step < MAX_SCOPES; step++) {
    const declaration: Entry = scope.holderOf(DW_AT.name) ?? scope;
    const { parent, name } = declaration;
    if (scope === entry && name === undefined) return undefined;
    if (name !== undefined && (parent || scope === entry)) parts.unshift(name);
    else if (MAY_BE_ANONYMOUS.includes(scope.tag)) parts.unshift('(anonymous)');
    scope = parent;
  }
  return parts.join('::');
}

export function unitName(unit: Unit): string {
  const name = (): string | undefined => {
    if (unit.typeOffset) return `type ${qualifiedName(unit.entry(unit.entries.indexAt(unit.typeOffset)))}`;
    const { root } = unit;
    return root.name ?? root.string(DW_AT.dwo_name) ?? root.string(DW_AT.GNU_dwo_name);
  };
  return quietly(name) ?? '';
}

/** Whether flat `[from, to)` pairs hold an address. */
export function covers(ranges: number[], address: number): boolean {
  return overlaps(ranges, address, address + 1);
}

export function overlaps(ranges: number[], from: number, to: number): boolean {
  for (let i = 0; i < ranges.length; i += 2) if (ranges[i] < to && from < ranges[i + 1]) return true;
  return false;
}
