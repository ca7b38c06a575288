// After an edit, most units are as they were but for their addresses. Each of those takes over its marked code and its
// DWARF from the module's last build. `.debug_info` is put together anew; the other sections are added to, so that
// offsets into them stay true, until most of what they hold is of no use.
import type { Translation } from '../../../../transform/entries/unit-writer.js';
import type { Program } from '../../../../transform/source/program.js';
import { hasStaleLocals } from '../../../../transform/source/stale-locals.js';
import { sizeOfAll } from '../../../../writer/bytes.js';
import type { DebugOutput } from '../../../../writer/debug-output.js';
import type { Address } from '../../../jit/native.js';
import type { Unit } from '../../../read/dwarf/unit.js';
import type { Body } from '../../../read/wasm/module.js';
import { globalNames } from '../../../read/wat/identifiers.js';
import { functionIn, type MarkedFunction, type MarkedModule, returnsFloatsAsC } from '../mark-module.js';
import type { MarkedBody } from '../marked-body.js';
import type { Compilation, KeptUnit } from './compilation.js';
import { inSlot, moveAddresses, SLOT, slotOf } from './movable-image.js';
import { type UnitKey, unitKey } from './unit-key.js';
import { FIELD_SIZE } from './unlinked-code.js';

const INFO = '.debug_info';
/** Those that a unit's entries point into. */
const SHARED_SECTIONS = ['.debug_abbrev', '.debug_str', '.debug_line', '.debug_rnglists', '.debug_loclists'];
const SECTIONS = [INFO, ...SHARED_SECTIONS];

interface Candidate extends UnitKey {
  bodies: Body[];
  /** The same unit in the last build. */
  old?: KeptUnit;
  /** As in `KeptUnit`. */
  markedFields?: Int32Array;
  written?: Pick<KeptUnit, 'info' | 'sites' | 'size'>;
}

/** What every unit depends on. Without it, some unit may depend on another's code or data. */
function contextOf(program: Program): string | undefined {
  const { globals, memories, tables, tags, types, importCounts } = program.module;
  if (importCounts.global > 0 || types.some(({ kind }) => kind !== 'func') || hasStaleLocals(program)) return undefined;
  return JSON.stringify([
    globals.map(({ type, mutable }) => [type, mutable]),
    memories.map(({ is64, shared }) => [is64, shared && globalNames(program.module)]),
    [importCounts.table, tables.map(({ is64 }) => is64)],
    tags.map((type) => types[type]),
    program.hasDataAtZero,
  ]);
}

function bodiesByUnit(program: Program): Map<Unit | undefined, Body[]> {
  const byUnit = new Map<Unit | undefined, Body[]>();
  for (const body of program.module.bodies) {
    const unit = program.describe(body)?.unit;
    if (!byUnit.get(unit)?.push(body)) byUnit.set(unit, [body]);
  }
  return byUnit;
}

export class UnitReuse {
  private readonly candidates = new Map<Unit, Candidate>();

  /** Without `isWanted`, no unit is taken over or kept. */
  constructor(
    private readonly program: Program,
    isWanted: boolean,
    private readonly last: Compilation | undefined,
  ) {
    const context = isWanted && contextOf(program);
    if (!context) return;
    const olds = new Map(last?.units.map((old) => [old.key, old]));
    const byUnit = bodiesByUnit(program);
    for (const unit of program.units) {
      const bodies = byUnit.get(unit) ?? [];
      const key = unitKey(program, unit, bodies, context);
      if (!key) continue;
      this.candidates.set(unit, { ...key, bodies, old: olds.get(key.key) });
      olds.delete(key.key);
    }
    const useful = this.taken().reduce((sum, { old }) => sum + old.size, 0);
    const all = sizeOfAll([...this.existingSections().values()]);
    if (2 * useful < all) for (const candidate of this.candidates.values()) candidate.old = undefined;
  }

  isTaken(unit: Unit): boolean {
    return this.candidates.get(unit)?.old !== undefined;
  }

  /** The globals that the units which are taken over may read. */
  get globals(): number[] {
    return this.last && this.taken().length > 0 ? this.last.globals : [];
  }

  /** The marked bodies of the units that are taken over, with this build's numbers in them. */
  markedFunctions(): Map<Body, MarkedFunction> {
    const { code } = this.program.module;
    const functions = new Map<Body, MarkedFunction>();
    for (const { bodies, fields, old, last } of this.taken()) {
      let next = 0;
      for (const [i, body] of bodies.entries()) {
        const marked = functionIn(last.code, old.bodies[i]);
        for (const from of fields[i]) {
          const to = old.fields[next++];
          for (let byte = 0; byte < FIELD_SIZE; byte++) marked.bytes[to + byte] = code[from + byte];
        }
        functions.set(body, marked);
      }
    }
    return functions;
  }

  /** Gives up the units for which V8 has made other code than before, and says whether there were any. */
  dropChanged({ code }: MarkedModule, shapes: Int32Array): boolean {
    const changed = this.taken().filter(
      ({ bodies, old, last }) =>
        returnsFloatsAsC(code) !== returnsFloatsAsC(last.code) ||
        bodies.some((body, i) => shapes[this.positionOf(body)] !== last.shapes[old.bodies[i]]),
    );
    for (const { unit } of changed) (this.candidates.get(unit) as Candidate).old = undefined;
    return changed.length > 0;
  }

  /** What the output starts with. */
  existingSections(): Map<string, Uint8Array> {
    const sections = this.taken()[0]?.last.image.sections ?? [];
    return new Map(sections.flatMap(({ name, bytes }) => (SHARED_SECTIONS.includes(name) ? [[name, bytes]] : [])));
  }

  traps(): Address[] {
    const shifts = new Map(this.taken().flatMap(({ bodies, old }) => [...this.slotShifts(bodies, old)]));
    return [...(this.last?.traps ?? [])].flatMap((trap) => {
      const shift = shifts.get(slotOf(trap));
      return shift === undefined ? [] : trap + shift;
    });
  }

  /** For `Translator`. */
  readonly writeUnit = (unit: Unit, write: () => void, { job, statics }: Translation): void => {
    const candidate = this.candidates.get(unit);
    if (!candidate) {
      write();
      return;
    }
    const { output, ledger } = job;
    const { old } = candidate;
    const sections = SECTIONS.map((name) => output.section(name));
    const sharedSize = (): number => sections.slice(1).reduce((sum, { length }) => sum + length, 0);
    // A list over the whole module holds only for this build, and a note would not be given again.
    const obstacles = (): number => statics.frameBoundCount + ledger.noteworthyCount;
    const [start, size, before] = [output.info.length, sharedSize(), obstacles()];
    const firstSites = sections.map(({ addressSites }) => addressSites.length);
    if (old) this.takeOver(candidate, old, output);
    else write();
    if (obstacles() > before) return;
    const sites = SECTIONS.map((name, i) => [name, [firstSites[i], sections[i].addressSites.length]]);
    const added = old?.size ?? sharedSize() - size;
    candidate.written = { info: [start, output.info.length], sites: Object.fromEntries(sites), size: added };
  };

  /** Call it once the marking stands. If V8's limits cut that short, no unit is kept, as the note would be lost. */
  noteFields({ fresh, notes }: MarkedModule): void {
    for (const candidate of notes.length === 0 ? this.candidates.values() : []) {
      const { bodies, fields, old } = candidate;
      const inMarked = (body: Body, i: number): number[] => {
        const marked = fresh.get(body) as MarkedBody;
        return fields[i].map((field) => marked.markedOffset(field));
      };
      candidate.markedFields = old?.fields ?? new Int32Array(bodies.flatMap(inMarked));
    }
  }

  /** What the next build may take over, once this one is translated. */
  keptUnits(): KeptUnit[] {
    return [...this.candidates.values()].flatMap(({ key, statics, markedFields: fields, bodies, written }) =>
      written && fields
        ? { key, statics, fields, bodies: bodies.map((body) => this.positionOf(body)), ...written }
        : [],
    );
  }

  private taken(): (Candidate & { unit: Unit; old: KeptUnit; last: Compilation })[] {
    const { last } = this;
    return [...this.candidates].flatMap(([unit, it]) => (last && it.old ? { ...it, unit, old: it.old, last } : []));
  }

  private positionOf({ index }: Body): number {
    return index - this.program.module.importCounts.function;
  }

  /** By the slot that a body had, how far its made-up address has moved. */
  private slotShifts(bodies: Body[], old: KeptUnit): Map<number, number> {
    return new Map(old.bodies.map((was, i) => [SLOT.firstBody + was, inSlot(this.positionOf(bodies[i]) - was)]));
  }

  private takeOver({ bodies, statics }: Candidate, old: KeptUnit, output: DebugOutput): void {
    const shifts = this.slotShifts(bodies, old);
    const staticShifts = new Map(old.statics.map((was, i) => [inSlot(SLOT.statics, was), statics[i] - was]));
    const move = (address: Address): Address =>
      address + (shifts.get(slotOf(address)) ?? staticShifts.get(address) ?? 0);
    for (const { name, bytes, sites } of this.last?.image.sections ?? []) {
      if (!SECTIONS.includes(name)) continue;
      const section = output.section(name);
      const shift = name === INFO ? section.length - old.info[0] : 0;
      if (name === INFO) section.copy(bytes, ...old.info);
      const own = sites.subarray(...old.sites[name]).map((site) => site + shift);
      moveAddresses(section.buffer, own, move);
      for (let i = 0; i < own.length; i++) section.addressSites.push(own[i]);
    }
  }
}
