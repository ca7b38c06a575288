import type { SectionWriter } from '../../writer/section.js';

/** What a pointer form means for expressions and functions. `form.ts` has its part in types. */
export interface Addressing {
  /** With the memory's base on the stack, leaves what must be added to a linear-memory address for reading it. */
  writeDisplacement(out: SectionWriter): void;
  /**
   * Whether addresses stay the guest's numbers. Something between the debugger and the program must then serve them,
   * from the last base that an expression read. So they also hold in frames that give no base.
   */
  readonly isServed: boolean;
  /** Whether the launcher keeps the debugger from calling guest functions, so that the DWARF need not. */
  readonly forbidsCalls: boolean;
  /** Whether LLDB may read the result, which then needs `workarounds/lldb*.ts`. */
  readonly isForLldb: boolean;
  /** See `TransformOptions`. */
  readonly staticsAt?: number;
  /** Where the debugger's machine has the guest's own addresses and pointer size, so that no type needs a stand-in. */
  readonly flat?: {
    /** Of the DWARF that is written, and so of the debugger's stack for expressions. */
    addressSize: number;
  };
}
