/** Reads the DWARF that `-D debug-info` writes, for where Cranelift's register allocator put each labelled value. */

import { REGISTERS } from '../../map/registers.js';
import type { Architecture, MapValue, MapValueRange } from '../../map/types.js';
import { readDebugSections } from '../../native/debug-sections.js';
import { artifactCursor, type ElfFile } from '../../native/elf.js';
import type { Cursor } from '../../read/cursor.js';
import { DW_AT, DW_OP, DW_TAG } from '../../read/dwarf/constants.js';
import { Dwarf } from '../../read/dwarf/dwarf.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { Assignments, type Place } from './assignments.js';
import { asBuffer } from './bytes.js';
import { type CompiledFunction, frameSlot, type ValueSource } from './function.js';
import type { Routine } from './symbols.js';
import { FRAME_POINTER_TO_CFA } from './unwind.js';

const LISTS = '.debug_loc';
const CONTEXT = '__vmctx';
/** The unit that Wasmtime makes up for functions with no DWARF. Its variables are the Wasm locals. */
const SIMULATED_PRODUCER = 'wasmtime';
/** Before this version a range ends one byte late, and so takes in an instruction where the value may be gone. */
const EXACT_RANGES_SINCE = 33;

interface Subprogram {
  entry: Entry;
  simulated: boolean;
}

/** Wasmtime's own DWARF has this type. What `attach` wrote does not. */
export function hasValueLabels(elf: ElfFile): boolean {
  const strings = elf.section('.debug_str')?.data;
  return !!strings && asBuffer(strings).includes('WasmtimeVMContext\0');
}

export class ValueLabels {
  private readonly subprograms = new Map<number, Subprogram>();
  private readonly registers: MapValue[];
  private readonly lists: Cursor;
  private readonly lateBy: number;
  private readonly usesNames: boolean;

  constructor(elf: ElfFile, arch: Architecture, version: number) {
    this.registers = REGISTERS[arch].names.map((register) => ({ register }));
    this.lateBy = Number(version < EXACT_RANGES_SINCE);
    this.usesNames = elf.section('.name.wasm') !== undefined;
    this.lists = artifactCursor(elf.section(LISTS)?.data ?? new Uint8Array(), LISTS);
    for (const unit of new Dwarf(readDebugSections(elf, ['.debug_line', '.debug_frame', LISTS]), 'artifact').units) {
      const simulated = unit.root.string(DW_AT.producer) === SIMULATED_PRODUCER;
      const visit = (entry: Entry): void => {
        if (entry.tag === DW_TAG.namespace) entry.children().forEach(visit);
        const address = entry.tag === DW_TAG.subprogram ? entry.ranges()[0] : undefined;
        if (address !== undefined) this.subprograms.set(address, { entry, simulated });
      };
      unit.root.children().forEach(visit);
    }
  }

  /** Whether Wasmtime used up the labels of a function's locals in translating the module's DWARF. */
  lacksLocals({ address }: Routine): boolean {
    return !this.subprograms.get(address)?.simulated;
  }

  readonly values: ValueSource = (compiled, needsLocals) => {
    const subprogram = this.subprograms.get(compiled.routine.address);
    const values: MapValueRange[] = [];
    const assignments = needsLocals && subprogram?.simulated ? new Assignments(compiled) : undefined;
    const localOf = this.localsByName(compiled);
    for (const variable of subprogram?.entry.children() ?? []) {
      const name = variable.string(DW_AT.name) ?? '';
      if (name === CONTEXT) {
        for (const { from, to, at } of this.places(variable, compiled)) values.push({ context: true, from, to, at });
        if (!assignments) break;
        continue;
      }
      const local = localOf(name);
      if (assignments?.isTraceable(local)) {
        const places = assignments.certain(local, this.places(variable, compiled));
        for (const { from, to, at } of places) values.push({ local, from, to, at });
      }
    }
    return values;
  };

  /** A variable is `varN`, unless the name section calls it otherwise. Gives -1 for a name that is not unique. */
  private localsByName({ module, body }: CompiledFunction): (name: string) => number {
    const names = (this.usesNames && module.names.locals.get(body.index)) || new Map<number, string>();
    const named = new Map<string, number>();
    for (const [local, name] of names) named.set(name, named.has(name) || /^var\d+$/.test(name) ? -1 : local);
    return (name) => named.get(name) ?? (name.startsWith('var') ? Number(name.slice(3)) : -1);
  }

  /** Every address in a list is relocated against the function's own symbol, so the bytes in place are its offsets. */
  private places(variable: Entry, { routine }: CompiledFunction): Place[] {
    const places: Place[] = [];
    const { lists } = this;
    const start = variable.attribute(DW_AT.location, 'sectionOffset')?.value;
    if (start === undefined) return places;
    let ascending = true;
    for (lists.pos = start; ; ) {
      const from = lists.u64();
      const end = lists.u64();
      if (from === 0 && end === 0) break;
      const to = Math.min(routine.size, end - this.lateBy);
      const at = this.readLocation();
      if (!at || from >= to) continue;
      ascending &&= places.length === 0 || places[places.length - 1].from <= from;
      places.push({ from: from | 0, to: to | 0, at });
    }
    return ascending ? places : places.sort((a, b) => a.from - b.from);
  }

  /** A register, or a spill slot, which `DW_OP_fbreg` counts from the CFA. */
  private readLocation(): MapValue | undefined {
    const { lists } = this;
    const end = lists.u16() + lists.pos;
    const operator = lists.u8();
    let at: MapValue | undefined;
    if (operator === DW_OP.regx) at = this.registers[lists.uleb()];
    else if (operator === DW_OP.fbreg) at = frameSlot(lists.sleb() + FRAME_POINTER_TO_CFA);
    else if (operator >= DW_OP.reg0 && operator <= DW_OP.reg31) at = this.registers[operator - DW_OP.reg0];
    if (lists.pos !== end) at = undefined;
    lists.pos = end;
    return at;
  }
}
