/**
 * A map as an adapter hands it over. Each function is made when it is read, so that the functions of a large module
 * are never all in memory in both forms, and its offsets are not packed only to be unpacked.
 */
import { allocateColumns, type OffsetColumns, packColumns } from './packed.js';
import type { MapFunction, OffsetMap } from './types.js';

/** `offsets` with `NO_INSTRUCTION` for `null`. `native` ends with the function's size. */
export class DraftOffsets {
  constructor(
    private readonly native: readonly number[],
    private readonly wasm: readonly number[],
  ) {}

  toColumns(): OffsetColumns {
    const { native, wasm } = this;
    const columns = allocateColumns(wasm.length);
    for (let i = 0; i < wasm.length; i++) {
      columns.native[i] = native[i];
      columns.wasm[i] = wasm[i];
    }
    return columns;
  }

  pack(): string {
    return packColumns(this.native, this.wasm, this.wasm.length);
  }
}

export interface DraftFunction extends Omit<MapFunction, 'offsets'> {
  offsets: DraftOffsets;
}

export interface DraftMap extends Omit<OffsetMap, 'functions'> {
  /** A function's locals may be left out if it has no source, since then nothing can name them. */
  functions(hasSource: (index: number) => boolean): Iterable<DraftFunction>;
}

/** The whole map, as it can be stored. */
export function completeMap(map: OffsetMap | DraftMap): OffsetMap {
  if (Array.isArray(map.functions)) return { ...map, functions: map.functions };
  const functions = Array.from(
    map.functions(() => true),
    (draft) => ({ ...draft, offsets: draft.offsets.pack() }),
  );
  return { ...map, functions };
}
