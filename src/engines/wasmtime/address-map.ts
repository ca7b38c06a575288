import { NO_INSTRUCTION } from '../../map/packed.js';
import { artifactCursor, artifactError, type ElfFile } from '../../native/elf.js';
import type { Cursor } from '../../read/cursor.js';
import { lowerBound } from '../../read/search.js';
import { readWords } from './bytes.js';

const SECTION = '.wasmtime.addrmap';
const BLOCKS_SINCE = 47;
const ROWS_PER_BLOCK = 128;

/** Rows that each hold until the next. */
export interface AddressMap {
  /** Offsets in `.text`, ascending. */
  addresses: Uint32Array;
  /** Offsets in the file that was compiled, or `NO_INSTRUCTION`. */
  positions: Int32Array;
}

function readFlat(cursor: Cursor): AddressMap {
  const count = cursor.u32();
  return { addresses: readWords(cursor, count), positions: new Int32Array(readWords(cursor, count).buffer) };
}

function readBlocks(cursor: Cursor): AddressMap {
  const count = cursor.u32();
  const blocks = cursor.u32();
  if (count > cursor.end || blocks !== Math.ceil(count / ROWS_PER_BLOCK)) cursor.fail('the row count is wrong', 0);
  const index = readWords(cursor, 2 * blocks);
  const bodies = cursor.pos;
  const map = { addresses: new Uint32Array(count), positions: new Int32Array(count) };
  for (let block = 0; block < blocks; block++) {
    cursor.pos = bodies + index[2 * block + 1];
    let address = index[2 * block];
    let position = NO_INSTRUCTION;
    for (let row = block * ROWS_PER_BLOCK, end = Math.min(row + ROWS_PER_BLOCK, count); row < end; row++) {
      const token = cursor.uleb();
      address += token >>> 1;
      map.addresses[row] = address;
      if ((token & 1) === 0) position = position === NO_INSTRUCTION ? cursor.uleb() : position + cursor.sleb();
      map.positions[row] = token & 1 ? NO_INSTRUCTION : position;
    }
  }
  return map;
}

export function readAddressMap(elf: ElfFile, version: number): AddressMap {
  const section = elf.section(SECTION);
  if (!section) throw artifactError('it has no address map: compile it again without -D address-map=n');
  const cursor = artifactCursor(section.data, SECTION);
  const map = version >= BLOCKS_SINCE ? readBlocks(cursor) : readFlat(cursor);
  if (!cursor.done) cursor.fail(`the table does not have the layout of Wasmtime ${version}`);
  for (let row = 1; row < map.addresses.length; row++) {
    if (map.addresses[row] < map.addresses[row - 1]) cursor.fail(`row ${row} is out of order`, 0);
  }
  return map;
}

/** A view of the rows that start inside a function. */
export function rowsWithin(map: AddressMap, { address, size }: { address: number; size: number }): AddressMap {
  const first = lowerBound(map.addresses, address);
  const end = lowerBound(map.addresses, address + size, first);
  return { addresses: map.addresses.subarray(first, end), positions: map.positions.subarray(first, end) };
}
