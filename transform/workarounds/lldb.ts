// What LLDB needs beyond the standard, in locations and functions. `lldb-types.ts` has the rest.
import type { ResultType } from '../../src/map/types.js';
import { DW_OP } from '../../src/read/dwarf/constants.js';
import type { SectionWriter } from '../../writer/section.js';
import type { TypeFacts } from '../source/types.js';

/**
 * After `finish`, LLDB reads any result from where the native convention has it. To it a guest pointer is a structure
 * with an empty member, which LLDB 21 looks for in memory.
 */
export const misreadsResult = ({ result, size, isPointer }: TypeFacts, abiResults: ResultType[]): boolean =>
  result === undefined || isPointer ? size > 0 : !abiResults.includes(result);

/** LLDB takes a variable without `DW_OP_addr` for a local, and hides it in host frames, unless it has a linkage name. */
export const takesForLocal = (location: SectionWriter): boolean => location.buffer[0] !== DW_OP.addr;

/** And it takes one whose only expression has a `DW_OP_addr` for a static, and does not list it among the locals. */
export const takesForStatic = (location: SectionWriter): boolean => location.addressSites.length > 0;

/** LLDB tries a member's expression without a process, and would crash at its first read. It gives up at this. */
export const NEEDS_AN_OBJECT = [DW_OP.push_object_address, DW_OP.drop];

/** LLDB joins bit pieces wrongly. After this empty one it refuses them. */
export const BEFORE_BIT_PIECES = [DW_OP.bit_piece, 0, 0];
