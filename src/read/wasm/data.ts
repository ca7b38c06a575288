import { type Constant, readConstant } from './constant.js';
import type { WasmModule } from './module.js';
import { SECTION } from './sections.js';

export interface DataSegment {
  memory: number;
  /** Absent in a passive segment. */
  address?: Constant;
  bytes: Uint8Array;
}

const KIND = { passive: 1, namesMemory: 2 } as const;

export function dataSegments(module: WasmModule): DataSegment[] {
  const cursor = module.open(SECTION.data);
  if (!cursor) return [];
  return cursor.vector(() => {
    const kind = cursor.uleb();
    const memory = kind === KIND.namesMemory ? cursor.uleb() : 0;
    const address = kind === KIND.passive ? undefined : readConstant(cursor);
    return { memory, address, bytes: cursor.take(cursor.uleb()) };
  });
}
