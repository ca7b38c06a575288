// For the portable engine's imaginary machine, whose pointers have the guest's size and whose memory is the guest's.
import { DW_AT, DW_ATE, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import type { FunctionType } from '../../src/read/wasm/types.js';
import { lower, type Signature, signatureOf } from '../source/c-abi.js';
import { isAggregateTag } from '../source/types.js';
import type { PointerForm } from './form.js';

/** A function's signature, if its Wasm type shows that it still follows the C ABI. */
export function checkedSignature(subprogram: Entry, actual: FunctionType): Signature | undefined {
  const signature = signatureOf(subprogram);
  const expected = signature && lower(signature, subprogram.unit.addressSize === 8 ? 'i64' : 'i32');
  const matches = `${expected?.params};${expected?.results}` === `${actual.params};${actual.results}`;
  return matches ? signature : undefined;
}

/** The results for which a debugger on i386 follows the address in `eax`. */
export function isReturnedInMemory({ type, size, parts }: Signature['result']): boolean {
  if (!type || parts?.[0]?.type === 'v128') return false;
  const encoding = type.tag === DW_TAG.base_type && type.number(DW_AT.encoding);
  return isAggregateTag(type.tag) || (size > 8 && encoding === DW_ATE.float);
}

function flatForm(isForLldb: boolean, addressSize: number): PointerForm {
  return {
    writeDisplacement() {},
    isServed: false,
    forbidsCalls: true,
    isForLldb,
    flat: {
      addressSize,
      servesResult(subprogram, actual) {
        const signature = subprogram.unit.addressSize === 4 && checkedSignature(subprogram, actual);
        return !!signature && isReturnedInMemory(signature.result);
      },
    },
    forUnit: () => ({ widensVariables: false }),
  };
}

/** GDB computes with as many bits as a unit's addresses have, whatever the machine. LLDB goes by the ELF file. */
export const FLAT_FORMS = {
  flat: flatForm(false, 8),
  flatForLldb: flatForm(true, 8),
  flatForLldb32: flatForm(true, 4),
};
