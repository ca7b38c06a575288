/** An offset map once it is checked: the same facts, with one spelling for each. */
import type { CodeOffset, NativeOffset } from '../read/offsets.js';
import type { ValueType } from '../read/wasm/types.js';
import type { OffsetColumns } from './packed.js';
import type { Place } from './place.js';
import type { Target } from './registers.js';
import type { ResultType } from './types.js';

/** The `inline` or `parent` that stands for the native function's own Wasm function. */
export const OUTERMOST = -1;

export interface ValueRange {
  kind: 'local' | 'stack' | 'context';
  index: number;
  inline: number;
  type: ValueType | undefined;
  from: NativeOffset;
  to: NativeOffset;
  place: Place;
}

/** An unwind row, with DWARF register numbers. */
export interface FrameRow {
  from: NativeOffset;
  cfaRegister: number;
  cfaOffset: number;
  saved: [register: number, offset: number][];
}

export interface Inline {
  function: number;
  call: CodeOffset;
  /** Flat `[from, to)` pairs. */
  ranges: NativeOffset[];
  parent: number;
}

export interface Offsets extends OffsetColumns {
  /** Whether the pairs start at 0 and each owns some bytes. */
  isTight: boolean;
  /** Of the Wasm offsets. With none, `lowest` is above `highest`. */
  lowest: CodeOffset;
  highest: CodeOffset;
}

export interface NativeCode {
  /** Its JSON path. */
  path: string;
  address: bigint;
  size: number;
  frame: FrameRow[];
  clobbered: number[];
}

export interface ParsedFunction extends NativeCode {
  index: number;
  partOf: bigint | undefined;
  offsets: Offsets;
  values: ValueRange[];
  /** Those of the `values` that place the context. */
  contexts: ValueRange[];
  inlines: Inline[];
}

export interface ParsedStub extends NativeCode {
  name: string;
  forwards: boolean;
}

export interface ParsedMap {
  /** Set by a JIT's session, whose images all have the same. */
  sessionId?: string;
  arch: Target;
  codeSha256: string | undefined;
  moduleIndex: number | undefined;
  context: Place | undefined;
  memories: (Place | undefined)[];
  globals: Map<number, Place>;
  abiResults: ResultType[];
  functions: ParsedFunction[];
  stubs: ParsedStub[];
  /** Every image address that a value names. */
  dataAddresses: bigint[];
}
