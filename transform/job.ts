import type { ParsedMap } from '../src/map/parsed.js';
import type { Place } from '../src/map/place.js';
import { REGISTERS } from '../src/map/registers.js';
import type { DebugOutput } from '../writer/debug-output.js';
import { StringCopier } from './entries/strings.js';
import type { Instance } from './machine/instance.js';
import type { TransformOptions } from './options.js';
import { Ledger } from './report.js';
import type { Program } from './source/program.js';
import { Statics } from './statics.js';

/** What the parts of one translation share. */
export class Job {
  readonly ledger = new Ledger();
  readonly strings: StringCopier;
  readonly statics: Statics;
  /** Whether addresses stay linear-memory ones, for the relay to serve. */
  readonly guestAddresses: boolean;
  /** Whether pointers are made followable by adding the memory's base. */
  readonly hostPointers: boolean;
  /** Whether each pointer variable gets a twin, through which LLDB's script can change it. */
  readonly pointerTwins: boolean;
  /** Whether classes lose the methods that nothing refers to, whose signatures would bring in much of a library. */
  omitsUnusedMethods = false;
  private readonly preserved: Set<number>;

  constructor(
    readonly program: Program,
    readonly map: ParsedMap,
    instances: Instance[],
    readonly output: DebugOutput,
    readonly options: TransformOptions,
  ) {
    this.guestAddresses = options.addresses === 'guest';
    this.hostPointers = !this.guestAddresses && map.memories[0] !== undefined;
    this.pointerTwins = options.addresses === 'both';
    this.preserved = new Set(REGISTERS[map.arch].preserved);
    // Where there are unwind rows, they tell the debugger what a function clobbers. Without them, nobody may rely on it.
    for (const { frame, clobbered } of [...map.functions, ...map.stubs]) {
      if (frame.length === 0) for (const register of clobbered) this.preserved.delete(register);
    }
    this.strings = new StringCopier(output, this.ledger);
    this.statics = new Statics(this, instances);
  }

  /** Whether a call may overwrite a register that the place reads. */
  isClobbered({ registers }: Place): boolean {
    for (let i = 0; i < registers.length; i++) if (!this.preserved.has(registers[i])) return true;
    return false;
  }
}
