import { DW_AT, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { unlessDamaged } from '../../src/read/errors.js';
import { floorIndex } from '../../src/read/search.js';
import { InstructionReader, OP } from '../../src/read/wasm/instructions.js';
import type { Body } from '../../src/read/wasm/module.js';
import { IMMEDIATES, SHAPE } from '../../src/read/wasm/opcodes.js';
import type { Program } from './program.js';
import { factsOf } from './types.js';

/** A variable outside any function. */
export interface Global {
  unit: Unit;
  index: number;
  name: string;
  /** The variables with the same qualified name, this one or another description of it included. */
  namesakes: Global[];
  isExternal: boolean;
  /** For a static member: the offset of its class in the same unit. */
  classOffset?: number;
  /** In linear memory, or -1. */
  address: number;
}

/** So many globals are cheap enough to repeat in every function's image. */
const FEW = 32;

function qualifiedName({ name, parent }: Entry): string {
  return parent?.parent ? `${qualifiedName(parent)}::${name}` : `${name}`;
}

/** Chooses the globals that an image of a few functions has to repeat, because the module's own image cannot serve. */
export class Globals {
  readonly all: Global[] = [];
  private readonly byUnit = new Map<Unit, Global[]>();
  private readonly byAddress: Global[];
  private readonly addresses: number[];

  constructor(private readonly program: Program) {
    const byName = new Map<string, Global[]>();
    for (const unit of program.units) {
      const first = this.all.length;
      const { tags, ends, count } = unit.entries;
      for (let index = 1; index < count; index = tags[index] === DW_TAG.namespace ? index + 1 : ends[index]) {
        if (tags[index] === DW_TAG.variable) unlessDamaged(() => this.add(unit, index, byName));
      }
      this.byUnit.set(unit, this.all.slice(first));
    }
    this.byAddress = this.all.filter(({ address }) => address >= 0).sort((a, b) => a.address - b.address);
    this.addresses = this.byAddress.map(({ address }) => address);
  }

  /**
   * A debugger tells namesakes apart by the current function's unit, so those of `unit` always come along. Of the
   * globals that depend on the frame, the nearest do: all if they are few, else the unit's if those are few, and any
   * that the `bodies` refer to.
   */
  forImage(unit: Unit, bodies: Body[], needsFrame?: (name: string) => boolean): Global[] {
    const own = this.byUnit.get(unit) ?? [];
    const chosen = new Set(own.filter(({ namesakes }) => namesakes.length > 1));
    if (!needsFrame) return [...chosen];
    const near = this.all.length <= FEW ? this.all : [...(own.length <= FEW ? own : []), ...this.mentionedBy(bodies)];
    for (const global of near) {
      const { name, namesakes, isExternal } = global;
      const isMeant = namesakes.length === 1 || (isExternal && namesakes.every((other) => other.unit !== unit));
      if (isMeant && needsFrame(name)) chosen.add(global);
    }
    return [...chosen];
  }

  staticMembersOf(unit: Unit): Global[] {
    return (this.byUnit.get(unit) ?? []).filter(({ classOffset }) => classOffset !== undefined);
  }

  private add(unit: Unit, index: number, byName: Map<string, Global[]>): void {
    const variable = unit.entry(index);
    const { name } = variable;
    if (name === undefined || variable.has(DW_AT.declaration)) return;
    const [location] = variable.locations();
    const expression = location && this.program.location(location, variable);
    if (expression && this.program.isDeadData(expression)) return;
    // A static member's name stands in its class.
    const named = variable.holderOf(DW_AT.name) as Entry;
    const key = qualifiedName(named);
    const { parent } = named;
    const isMember = named.unit === unit && parent?.parent && parent.tag !== DW_TAG.namespace;
    const namesakes = byName.get(key) ?? [];
    const isExternal = variable.holderOf(DW_AT.external) !== undefined;
    const address = expression?.staticAddress ?? -1;
    const global = {
      unit,
      index,
      name,
      namesakes,
      isExternal,
      classOffset: isMember ? parent.offset : undefined,
      address,
    };
    byName.set(key, namesakes);
    // Every unit that uses an inline variable or a virtual table describes it, but it is still one variable.
    if (global.address < 0 || namesakes.length !== 1 || namesakes[0].address !== global.address) namesakes.push(global);
    this.all.push(global);
  }

  /** Those whose bytes a constant or a memory access's offset points into. */
  private mentionedBy(bodies: Body[]): Global[] {
    const reach = new Map<Global, number>();
    const scan = (reader: InstructionReader): void => {
      while (reader.next()) {
        const { opcode, row, immediate } = reader;
        if (opcode !== OP.i32Const && opcode !== OP.i64Const && SHAPE[row] !== IMMEDIATES.memory) continue;
        const global = this.byAddress[floorIndex(this.addresses, immediate)];
        if (global) reach.set(global, Math.min(immediate - global.address, reach.get(global) ?? Infinity));
      }
    };
    for (const body of bodies) unlessDamaged(() => scan(new InstructionReader(this.program.module, body)));
    const sizeOf = ({ unit, index }: Global): number => unlessDamaged(() => factsOf(unit.entry(index).type).size) ?? 0;
    return [...reach].filter(([global, offset]) => offset === 0 || offset < sizeOf(global)).map(([global]) => global);
  }
}
