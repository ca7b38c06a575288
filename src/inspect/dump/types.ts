/** What `dump` returns, and `redwarf dump --json` prints. `docs/inspect.md` is its reference. */
import type { Architecture } from '../../map/types.js';

export const DUMP_SECTIONS = ['symbols', 'info', 'lines', 'macros', 'indexes', 'frames'] as const;
export type DumpSection = (typeof DUMP_SECTIONS)[number];

/** A code address in hex. A stable dump counts from the function that holds it instead: `main+0x1c`. */
export type DumpAddress = string;

export interface DumpRange {
  from: DumpAddress;
  to: DumpAddress;
}

export interface DumpModule {
  index: number;
  /** From the name section. */
  name?: string;
  /** The number of function bodies. */
  functions: number;
  hasDwarf: boolean;
  /** Where its code section's payload is in the file. Not in a stable dump. */
  codeStart?: number;
}

/** A Wasm function's body, or an ELF symbol. */
export interface DumpSymbol {
  name: string;
  /** The Wasm function index. Not in a stable dump. */
  index?: number;
  /** Not in a stable dump. */
  address?: DumpAddress;
  size: number;
}

export interface DumpAttribute {
  name: string;
  /** Not in a stable dump. */
  form?: string;
  /** Text, or a list of ranges or of locations. A number too is text, since it may have 64 bits. */
  value: string | (DumpRange & { expression?: string })[];
  /** The `offset` of the entry that a reference leads to. Not in a stable dump. */
  target?: number;
}

export interface DumpEntry {
  /** Not in a stable dump. */
  offset?: number;
  /** Zero for the unit's own entry. An entry's parent is the nearest earlier one with a smaller depth. */
  depth: number;
  tag: string;
  /** Tells apart entries of one unit that a reference would otherwise name alike: 2 for the second, and so on. */
  ordinal?: number;
  attributes: DumpAttribute[];
}

export interface DumpUnit {
  name: string;
  /** Not in a stable dump. */
  header?: { offset: number; version: number; addressSize: number; offsetSize: number };
  entries: DumpEntry[];
}

export interface DumpLineRow {
  address: DumpAddress;
  file: string;
  line: number;
  column: number;
  discriminator?: number;
  /** Of `is_stmt`, `prologue_end`, `epilogue_begin` and `end_sequence`. */
  flags: string[];
}

export interface DumpLineTable {
  /** The name of its unit. */
  unit: string;
  rows: DumpLineRow[];
}

export interface DumpMacroTable {
  /** The name of its unit. */
  unit: string;
  /** `text` is a definition, a name or, for `start_file`, a path. */
  macros: ({ kind: 'define' | 'undef' | 'start_file'; line: number; text: string } | { kind: 'end_file' })[];
}

/** A name index, or `.debug_aranges`. `unit` is the offset of a unit, and a name's `entry` counts from there. */
export interface DumpIndex {
  section: string;
  rows: ((DumpRange & { unit: number }) | { name: string; unit?: number; entry: number })[];
}

export interface DumpFrame extends DumpRange {
  rows: { address: DumpAddress; cfa: string; registers: Record<string, string> }[];
}

/** A part that the `sections` option leaves out is absent. */
export interface Dump {
  /** `split` is a `.dwo` or `.dwp` file. */
  format: 'module' | 'component' | 'elf' | 'split';
  stable: boolean;
  /** Of an ELF file. */
  arch?: Architecture;
  /** Of a Wasm file. */
  modules?: DumpModule[];
  /** The core module that the rest describes. Absent where a component leaves the choice open. */
  module?: number;
  symbols?: DumpSymbol[];
  units?: DumpUnit[];
  lines?: DumpLineTable[];
  macros?: DumpMacroTable[];
  /** Not in a stable dump. */
  indexes?: DumpIndex[];
  frames?: DumpFrame[];
  /** What could not be read. The rest is still there. */
  damage: string[];
}

/** A dump whose large parts are made while they are printed. `damage` is complete only after them. */
export interface LazyDump extends Omit<Dump, 'units' | 'lines' | 'macros'> {
  units?: Iterable<DumpUnit>;
  lines?: Iterable<DumpLineTable>;
  macros?: Iterable<DumpMacroTable>;
}
