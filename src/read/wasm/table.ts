import type { Cursor } from '../cursor.js';
import { readConstant } from './constant.js';
import type { WasmModule } from './module.js';
import { SECTION } from './sections.js';
import { readValueType } from './types.js';

const NOT_ACTIVE = 1;
const HAS_TABLE_INDEX = 2;
const HAS_EXPRESSIONS = 4;

function readFunction(cursor: Cursor, flags: number): number | undefined {
  if ((flags & HAS_EXPRESSIONS) === 0) return cursor.uleb();
  const constant = readConstant(cursor);
  return constant.kind === 'function' ? constant.index : undefined;
}

/**
 * The functions that the element segments put in table 0 at known indices: what a function pointer's value means.
 * `base` stands for the global from which a position-independent module counts.
 */
export function initialTable(module: WasmModule, base?: number): Map<number, number> {
  const table = new Map<number, number>();
  const cursor = module.open(SECTION.element);
  cursor?.vector(() => {
    const flags = cursor.uleb();
    const isActive = (flags & NOT_ACTIVE) === 0;
    const tableIndex = isActive && flags & HAS_TABLE_INDEX ? cursor.uleb() : 0;
    const offset = isActive ? readConstant(cursor) : undefined;
    const start = offset?.kind === 'integer' ? Number(offset.value) : offset?.kind === 'global' ? base : undefined;
    if (flags & (NOT_ACTIVE | HAS_TABLE_INDEX)) flags & HAS_EXPRESSIONS ? readValueType(cursor) : cursor.u8();
    cursor.vector((position) => {
      const index = readFunction(cursor, flags);
      if (index !== undefined && tableIndex === 0 && start !== undefined) table.set(start + position, index);
    });
  });
  return table;
}
