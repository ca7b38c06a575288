import type { ParsedMap } from '../src/map/parsed.js';
import type { Place } from '../src/map/place.js';
import { REGISTERS } from '../src/map/registers.js';
import { Attributes } from '../src/read/dwarf/attributes.js';
import type { DebugOutput } from '../writer/debug-output.js';
import { StringCopier } from './entries/strings.js';
import type { TransformOptions } from './options.js';
import type { Addressing } from './pointers/addressing.js';
import { Ledger } from './report.js';
import type { Program } from './source/program.js';

/** Room that one function or entry after another is worked on in. A JIT's jobs take it over from each other. */
export class Scratch {
  readonly attributes = new Attributes();
  private columns: Int32Array[] = [];

  /** Three columns of at least this length. */
  columnsFor(length: number): Int32Array[] {
    if ((this.columns[0]?.length ?? 0) < length) this.columns = [0, 1, 2].map(() => new Int32Array(2 * length));
    return this.columns;
  }
}

/** What the parts of one translation share. */
export class Job {
  readonly ledger = new Ledger();
  readonly strings: StringCopier;
  /** Whether classes lose the methods that nothing refers to, whose signatures would bring in much of a library. */
  omitsUnusedMethods = false;
  /** Hears of each function that is about to be written. */
  onFunction: (() => void) | undefined = undefined;
  private readonly preserved: Set<number>;

  constructor(
    readonly program: Program,
    readonly map: ParsedMap,
    readonly output: DebugOutput,
    readonly options: TransformOptions,
    readonly addressing: Addressing,
    readonly scratch: Scratch,
  ) {
    this.preserved = new Set(REGISTERS[map.arch].preserved);
    // Where there are unwind rows, they tell the debugger what a function clobbers. Without them, nobody may rely on it.
    for (const { frame, clobbered } of [...map.functions, ...map.stubs]) {
      if (frame.length === 0) for (const register of clobbered) this.preserved.delete(register);
    }
    this.strings = new StringCopier(output, this.ledger);
  }

  /** Whether a call may overwrite a register that the place reads. */
  isClobbered({ registers }: Place): boolean {
    for (let i = 0; i < registers.length; i++) if (!this.preserved.has(registers[i])) return true;
    return false;
  }
}
