/** What `lookup` returns, and `redwarf lookup --json` prints. `docs/inspect.md` is its reference. */

export const ADDRESS_KINDS = ['file', 'code', 'native'] as const;
/** An offset in the file, an offset in the code section's payload, or an address of the offset map. */
export type AddressKind = (typeof ADDRESS_KINDS)[number];

/** An expression, or why there is none. */
export type VariableLocation = { expression: string } | { reason: string };

export interface LookupVariable {
  name: string;
  kind: 'parameter' | 'local' | 'global';
  wasm: VariableLocation;
  /** With a map. */
  native?: VariableLocation;
}

/** A source function, and the position in it. */
export interface LookupFrame {
  /** With its namespaces and classes. */
  function: string;
  linkageName?: string;
  /** It was inlined into the next frame. */
  inlined: boolean;
  /** Absent where the code has no source position. */
  file?: string;
  line?: number;
  /** Zero where the producer gave none. */
  column?: number;
  /** With `variables`: what `DW_OP_fbreg` counts from in the Wasm locations. */
  frameBase?: string;
  /** With `variables`: those of the innermost block first. */
  variables?: LookupVariable[];
}

export interface LookupResult {
  /** As it was asked for, in hex. Empty for a trace's frame that has none. */
  address: string;
  /** Which file the frame is in, where a trace was looked up in several. */
  file?: string;
  /** The frame fits the module, but the trace does not say that it is this module's. */
  assumed?: boolean;
  /** The core module's index, in a component. */
  module?: number;
  /** The Wasm function whose body or native code holds the address. */
  function?: { index: number; name: string };
  fileOffset?: number;
  codeOffset?: number;
  /** With a map: the native address itself, or the start of each copy of the instruction. */
  native?: string[];
  /** The innermost first. Empty where the address leads to no Wasm function. */
  frames: LookupFrame[];
  /** Why the answer is incomplete, or the address doubtful. */
  note?: string;
}

export interface Lookup {
  kind: AddressKind;
  /** The caller did not give the kind. */
  assumed: boolean;
  /** Other kinds that fit the addresses as well as the assumed one. */
  alternatives: AddressKind[];
  results: LookupResult[];
  /** What could not be read or found. */
  damage: string[];
}

export interface TraceLookup {
  /** Each line of the trace. Those that are Wasm frames have a result. */
  lines: { text: string; result?: LookupResult }[];
  damage: string[];
}
