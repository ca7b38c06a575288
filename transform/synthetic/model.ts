import type { CodeOffset } from '../../src/read/offsets.js';
import type { Body } from '../../src/read/wasm/module.js';

export interface Position {
  /** An index into `files`. */
  file: number;
  /** From 1; 0 for code that has no source. */
  line: number;
  column: number;
}

export interface Row extends Position {
  offset: CodeOffset;
  /** The first row in a loop starts a statement even in the middle of a line, so that each round has a stop. */
  startsLoop?: boolean;
}

export interface SyntheticFunction {
  body: Body;
  name: string;
  /** The place of its entry code. */
  declaration: Position;
  /** Ascending. The first ends the prologue. */
  rows: Row[];
}

/** What is known of code that came without DWARF. */
export interface SyntheticUnit {
  producer: string;
  files: { path: string; text?: string }[];
  /** Made one at a time, so that the rows of a large module are never all held as objects. */
  functions: Iterable<SyntheticFunction>;
  /** Whether the slots of the operand stack are variables. */
  showsStack: boolean;
}
