import { NO_INSTRUCTION } from '../../map/packed.js';
import type { MapValue, MapValueRange } from '../../map/types.js';
import type { CodeOffset, FileOffset, NativeOffset } from '../../read/offsets.js';
import { floorIndex } from '../../read/search.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import type { ValueType } from '../../read/wasm/types.js';
import { type AddressMap, rowsWithin } from './address-map.js';
import type { Outline } from './outline.js';
import type { WasmRoutine } from './symbols.js';
import { type Exit, FRAME_POINTER_TO_CFA } from './unwind.js';

/** One function's machine code, and which Wasm instruction owns each part of it. */
export class CompiledFunction {
  readonly module: WasmModule;
  readonly body: Body;
  readonly localTypes: ValueType[];
  /** Where each row starts, and then the function's size. */
  starts: NativeOffset[] = [0];
  /** Each row's instruction, `body.start` for entry code, or `NO_INSTRUCTION`. */
  owners: CodeOffset[];
  /** The offsets of code that was inlined from other functions, by where it starts. Its rows have no owner so far. */
  readonly inlined = new Map<NativeOffset, CodeOffset>();

  constructor(
    readonly outline: Outline,
    readonly routine: WasmRoutine,
    addressMap: AddressMap,
    codeStart: FileOffset,
  ) {
    const { module } = outline;
    const body = module.body(routine.index) as Body;
    const { types, firstInstruction } = module.locals(body);
    this.module = module;
    this.body = body;
    this.localTypes = types;
    this.owners = [body.start];
    const { addresses, positions } = rowsWithin(addressMap, routine);
    for (let row = 0; row < addresses.length; row++) {
      let owner = positions[row] === NO_INSTRUCTION ? NO_INSTRUCTION : positions[row] - codeStart;
      if (owner !== NO_INSTRUCTION && (owner < body.start || owner >= body.end)) {
        if (module.bodyAt(owner)) this.inlined.set(addresses[row] - routine.address, owner);
        owner = NO_INSTRUCTION;
      }
      if (owner < firstInstruction) {
        // The entry row takes in all that comes before the first instruction's code.
        if (this.owners.length === 1 && this.inlined.size === 0) continue;
        if (owner !== NO_INSTRUCTION) owner = body.start;
      }
      this.starts.push(addresses[row] - routine.address);
      this.owners.push(owner);
    }
    this.starts.push(routine.size);
  }

  /** Where the entry code ends. From here on, the frame is set up. */
  get entryEnd(): NativeOffset {
    return this.starts[1];
  }

  /** Gives exits that have no owner to the function's last `end`, so that the return has a source line. */
  ownExits(exits: Exit[]): void {
    let row = 0;
    for (const [from, to] of exits) {
      while (this.starts[row + 1] <= from) row++;
      if (this.owners[row] !== NO_INSTRUCTION || this.inlined.has(this.starts[row])) continue;
      this.owners[row] = this.body.end - 1;
      if (to >= this.starts[row + 1]) continue;
      this.starts.splice(row + 1, 0, to);
      this.owners.splice(row + 1, 0, NO_INSTRUCTION);
    }
  }

  ownInlinedCode(): void {
    for (const [start, owner] of this.inlined) this.owners[floorIndex(this.starts, start)] = owner;
  }

  /** Joins neighbouring rows that have one owner, also across code that has none. */
  joinRows(): void {
    const { starts, owners } = this;
    let kept = 1;
    for (let row = 1; row < owners.length; row++) {
      const owner = owners[row];
      if (owner === owners[kept - 1]) continue;
      if (owners[kept - 1] === NO_INSTRUCTION && owner === owners[kept - 2]) kept--;
      else {
        starts[kept] = starts[row];
        owners[kept++] = owner;
      }
    }
    starts[kept] = this.routine.size;
    starts.length = kept + 1;
    owners.length = kept;
  }
}

/** One way to learn where a function keeps its values. It may also correct the function's rows. */
export type ValueSource = (compiled: CompiledFunction, needsLocals: boolean) => MapValueRange[];

const frameSlots = new Map<number, MapValue>();

/** The frame slot at an offset from the frame pointer. Millions of values share a few thousand of these. */
export function frameSlot(offset: number): MapValue {
  const slot = frameSlots.get(offset) ?? { load: 'cfa', offset: offset - FRAME_POINTER_TO_CFA };
  frameSlots.set(offset, slot);
  return slot;
}
