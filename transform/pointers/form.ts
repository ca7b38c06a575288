import type { Entry } from '../../src/read/dwarf/entry.js';
import type { Variant } from '../entries/placements.js';
import type { SourceView } from '../entries/source-view.js';
import type { TypeWriter } from '../entries/type-writer.js';
import type { NativeLocation } from '../locations.js';
import type { Addressing } from './addressing.js';

/** One way to show the guest's pointers to a debugger. `docs/pointers.md` describes each. */
export interface PointerForm extends Addressing {
  forUnit(types: TypeWriter): UnitPointers;
}

/** A form's part in one output unit. */
export interface UnitPointers {
  /** Whether a variable that points at data holds a host address, with the `host` variant of its type. */
  readonly widensVariables: boolean;
  /** Whether GDB never reads it, so that a function may have variables that only LLDB would not list. */
  readonly isOnlyForLldb?: boolean;
  /** Writes a pointer type, or a variant of a type, once something refers to it. Without this, they are copied. */
  writeType?(view: SourceView, type: Entry, variant: Variant): void;
  /** Follows a widened variable's entry. `locateInGuest` gives the place of the guest's own bytes. */
  afterVariable?(variable: Entry, locateInGuest: () => NativeLocation): void;
  /** Comes last in the unit. */
  finish?(): void;
}
