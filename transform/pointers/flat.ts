// For the portable engine's imaginary machine, whose pointers have the guest's size and whose memory is the guest's.
import { DW_AT, DW_ATE, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { isAggregateTag, underlying } from '../source/types.js';
import type { PointerForm } from './form.js';

const FLOATS: (number | undefined)[] = [DW_ATE.float, DW_ATE.complex_float];

/** The results for which a debugger on i386 follows the address in `eax`. */
export function isReturnedInMemory(declared: Entry | undefined): boolean {
  const type = underlying(declared);
  if (type?.tag !== DW_TAG.base_type)
    return type !== undefined && (isAggregateTag(type.tag) || type.tag === DW_TAG.array_type);
  return FLOATS.includes(type.number(DW_AT.encoding)) && (type.number(DW_AT.byte_size) ?? 0) > 8;
}

const flatForm = (isForLldb: boolean, addressSize: number): PointerForm => ({
  writeDisplacement() {},
  isServed: false,
  forbidsCalls: true,
  isForLldb,
  flat: { addressSize },
  forUnit: () => ({ widensVariables: false }),
});

/** GDB computes with as many bits as a unit's addresses have, whatever the machine. LLDB goes by the ELF file. */
export const FLAT_FORMS = {
  flat: flatForm(false, 8),
  flatForLldb: flatForm(true, 8),
  flatForLldb32: flatForm(true, 4),
};
