// What the GDB script needs to know of a module's names.
import { factsOf, underlying } from '../../../transform/source/types.js';
import { DW_AT, DW_OP, DW_TAG } from '../../read/dwarf/constants.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { unlessDamaged } from '../../read/errors.js';
import { type Guest, qualifiedName } from './guest.js';

const IDENTIFIER = /^[A-Za-z_]\w*$/;
const HOLDERS = [DW_TAG.variable, DW_TAG.member, DW_TAG.formal_parameter];
const ADDRESSES: number[] = [DW_OP.addr, DW_OP.addrx, DW_OP.GNU_addr_index];

/** The identifiers that can be called: those of functions, methods and function pointers. A class's name is a cast. */
export function callableNames(guest: Guest): string[] {
  const names = new Set<string | undefined>();
  const isPointer = new Map<number, boolean>();
  const isCallable = (entry: Entry): boolean => {
    const type = entry.tag !== DW_TAG.subprogram && entry.reference(DW_AT.type);
    if (!type) return entry.has(DW_AT.name) && entry.name !== entry.parent?.name?.split('<')[0];
    if (!isPointer.has(type.offset))
      isPointer.set(type.offset, underlying(underlying(type)?.reference(DW_AT.type))?.tag === DW_TAG.subroutine_type);
    return isPointer.get(type.offset) as boolean;
  };
  for (const entry of guest.entriesTagged([DW_TAG.subprogram, ...HOLDERS]))
    unlessDamaged(() => isCallable(entry) && names.add(entry.name));
  for (const { index } of guest.module.bodies)
    if (!guest.isDescribed(index)) names.add(guest.module.functionName(index));
  return [...names].filter((name): name is string => IDENTIFIER.test(name ?? ''));
}

/** As clang names a function's static in a native symbol table. */
function symbolOf(variable: Entry): string {
  let owner = variable.parent;
  while (owner?.tag === DW_TAG.lexical_block) owner = owner.parent;
  const linkage = variable.holderOf(DW_AT.linkage_name)?.string(DW_AT.linkage_name);
  if (owner?.tag !== DW_TAG.subprogram) return linkage ?? qualifiedName(variable);
  const outer = owner.holderOf(DW_AT.linkage_name)?.string(DW_AT.linkage_name);
  const { name = '' } = variable;
  // Itanium C++ ABI, 5.1.6.
  if (outer?.startsWith('_Z')) return `_ZZ${outer.slice(2)}E${name.length}${name}`;
  return owner.name ? `${owner.name}.${name}` : name;
}

/** The variables at fixed addresses in linear memory, in order. A name may be mangled. */
export function dataSymbols(guest: Guest): [address: number, size: number, name: string][] {
  const { program } = guest;
  const symbols: [number, number, string][] = [];
  const add = (variable: Entry): void => {
    if (!ADDRESSES.includes(variable.block(DW_AT.location)?.[0] ?? 0) || !variable.name) return;
    const expression = program.location(variable.locations()[0], variable);
    const { staticAddress, pieces, slots } = expression;
    const isPlain = pieces.length === 1 && pieces[0].kind === 'memory' && pieces[0].operations.length === 1;
    if (staticAddress !== undefined && isPlain && slots.length === 0 && !program.isDeadData(expression))
      symbols.push([staticAddress, factsOf(variable.type).size, symbolOf(variable)]);
  };
  for (const variable of guest.entriesTagged([DW_TAG.variable])) unlessDamaged(() => add(variable));
  return symbols.sort((a, b) => a[0] - b[0]);
}
