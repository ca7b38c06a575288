// The code that keeps the machine's PC, and that lets it stop.
import { ByteWriter } from '../../../../writer/bytes.js';
import type { CodeOffset } from '../../../read/offsets.js';
import { OP } from '../../../read/wasm/instructions.js';
import type { Body } from '../../../read/wasm/module.js';
import type { Demand } from '../../shared/demand.js';
import { PLACE } from '../../shared/machine/machine.js';
import type { Additions } from './additions.js';

const SNIPPETS = {
  ifArmed: 'global.get $armed if',
  mark: 'call $mark end',
  setPc: 'global.set $pc',
  top: 'global.get $top',
  ifUnequal: 'i32.ne if',
  unwindToLocal: 'call $unwind end',
  /** Spends a unit of fuel. When that runs out, the marker polls. */
  ifArmedOrDry: `global.get $fuel i32.const 1 i32.sub global.set $fuel
    global.get $fuel i32.const 31 i32.shr_u global.get $armed i32.or if`,
};

export type Snippets = Record<keyof typeof SNIPPETS, Uint8Array>;

export function assembleSnippets(added: Additions): Snippets {
  const entries = Object.entries(SNIPPETS).map(([name, text]) => [name, added.assemble(new ByteWriter(), text).view()]);
  return Object.fromEntries(entries);
}

/** One function's markers. */
export class Markers {
  readonly hasLines: boolean;
  private readonly snippets: Snippets;
  private readonly places: Uint8Array;
  /** Whether the PC lies after the last mapped place, so that a trap here would be shown rightly. */
  private isCurrent = false;

  constructor(
    { snippets, places, demand }: { snippets: Snippets; places: Uint8Array; demand: Demand },
    private readonly body: Body,
  ) {
    this.hasLines = demand.stops.subarray(body.start, body.end).includes(1);
    places[body.start] = PLACE.marker;
    this.snippets = snippets;
    this.places = places;
  }

  /** Gives an instruction an address of its own, which costs no code. */
  map(offset: CodeOffset): void {
    this.places[offset] ||= PLACE.mapped;
    this.isCurrent = false;
  }

  forget(): void {
    this.isCurrent = false;
  }

  mark(out: ByteWriter, offset: CodeOffset): void {
    this.pc(out.bytes(this.snippets.ifArmed), offset).bytes(this.snippets.mark);
    this.places[offset] = PLACE.marker;
    this.isCurrent = false;
  }

  /** The marker at a loop's head. */
  countRound(out: ByteWriter, offset: CodeOffset): void {
    this.pc(out.bytes(this.snippets.ifArmedOrDry), offset).bytes(this.snippets.mark);
    this.places[offset] = PLACE.marker;
    this.isCurrent = false;
  }

  beforeTrap(out: ByteWriter, offset: CodeOffset): void {
    if (!this.isCurrent) this.pc(out, offset).bytes(this.snippets.setPc);
    this.isCurrent = true;
  }

  beforeCall(out: ByteWriter, offset: CodeOffset, nextOffset: CodeOffset): void {
    this.map(offset);
    this.pc(out, nextOffset - 1).bytes(this.snippets.setPc);
  }

  /** Where an exception may just have been caught: leaves the functions that it passed through. */
  unwind(out: ByteWriter, recordEnd: number): void {
    out.bytes(this.snippets.top).u8(OP.localGet).uleb(recordEnd).bytes(this.snippets.ifUnequal);
    out.u8(OP.localGet).uleb(recordEnd).bytes(this.snippets.unwindToLocal);
  }

  private pc(out: ByteWriter, offset: CodeOffset): ByteWriter {
    return out.u8(OP.i32Const).sleb(offset - this.body.start);
  }
}
