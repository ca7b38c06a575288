/** The offset map, version 1. `docs/offset-map.md` is its reference. */

export type Architecture = 'x86_64' | 'aarch64' | 'riscv64';

export type ResultType = 'i32' | 'i64' | 'f32' | 'f64' | 'v128';

/** An integer up to 2^53 - 1, or a `0x` string. */
export type MapInteger = number | string;

/** The address of a symbol of the artifact, plus `offset`. */
export interface MapSymbol {
  symbol: string;
  offset?: number;
}

/** Where a value is, or how to compute it. */
export type MapValue =
  | { register: string }
  | { constant: MapInteger }
  | { address: MapInteger }
  | MapSymbol
  | { load: MapValue; offset?: number; size?: number }
  | { add: MapValue; offset?: number }
  | { dwarf: string }
  | 'cfa'
  | 'context';

/** Where one Wasm local, operand-stack slot or the instance context is during `[from, to)`. */
export interface MapValueRange {
  local?: number;
  /** Counted from the bottom of the operand stack. */
  stack?: number;
  context?: true;
  type?: ResultType;
  /** The position in `inlines` of the inlined function that the local or slot belongs to. */
  inline?: number;
  from?: number;
  to?: number;
  at: MapValue;
}

/** One unwind row, complete in itself and holding until the next. */
export interface MapFrameRow {
  from: number;
  cfa: { register: string; offset: number };
  /** Each saved register's offset from the CFA. */
  saved?: Record<string, number>;
}

/** A Wasm function that the compiler inlined. */
export interface MapInline {
  function: number;
  /** The Wasm offset of the call. */
  call: number;
  ranges: [from: number, to: number][];
  /** The position in `inlines` of the enclosing one. */
  parent?: number;
}

export interface MapFunction {
  /** The Wasm function index, imports counted. */
  index: number;
  address: MapInteger;
  size: number;
  /** The address of the entry whose cold part this is. */
  partOf?: MapInteger;
  /** Pairs of native offset and Wasm code offset, or their packed base64 form. */
  offsets: [native: number, wasm: number | null][] | string;
  values?: MapValueRange[];
  frame?: MapFrameRow[];
  clobbered?: string[];
  inlines?: MapInline[];
}

/** Native code with no Wasm body. */
export interface MapStub {
  name: string;
  address: MapInteger;
  size: number;
  frame?: MapFrameRow[];
  clobbered?: string[];
  /** The stub only jumps on to a function, as a jump table does: `step` passes through it. */
  forwards?: boolean;
}

export interface OffsetMap {
  $schema?: string;
  version: 1;
  arch: Architecture;
  module?: { codeSha256?: string; index?: number };
  context?: MapValue;
  memories?: ({ base: MapValue } | null)[];
  globals?: { index: number; at: MapValue }[];
  /** The types of lone results that the code returns where the C ABI does, so that `finish` can show them. */
  abiResults?: ResultType[];
  functions: MapFunction[];
  stubs?: MapStub[];
}

/** Where code is in an artifact. Without an `offset`, it is the whole of its symbol. */
export type ArtifactCode = { address: MapInteger } | MapSymbol;

export type ArtifactFunction = Omit<MapFunction, 'address' | 'partOf'> &
  ArtifactCode & { partOf?: MapInteger | MapSymbol };

/** A stub that has a symbol needs no other name. */
export type ArtifactStub = MapStub | (Omit<MapStub, 'address' | 'name'> & MapSymbol & { name?: string });

/** A map that comes with an object, executable or shared library, and so may name its code by symbol. */
export interface ArtifactMap extends Omit<OffsetMap, 'functions' | 'stubs'> {
  functions: ArtifactFunction[];
  stubs?: ArtifactStub[];
}
