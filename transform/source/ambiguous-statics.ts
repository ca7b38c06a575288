import { DW_AT, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { tolerate } from '../../src/read/errors.js';

/**
 * The variables whose name another unit uses too. A debugger tells them apart by the current function's unit, so an
 * image that holds a function without its unit's copy would show some other file's variable.
 */
export class AmbiguousStatics {
  private readonly byUnit = new Map<Unit, number[]>();

  constructor(units: Unit[]) {
    const byName = new Map<string, [Unit, number][]>();
    for (const unit of units) {
      const { tags, ends, count } = unit.entries;
      for (let index = 1; index < count; index = tags[index] === DW_TAG.namespace ? index + 1 : ends[index]) {
        if (tags[index] !== DW_TAG.variable) continue;
        const variable = unit.entry(index);
        const name = tolerate(() => (variable.has(DW_AT.declaration) ? undefined : variable.name), Boolean);
        if (name === undefined) continue;
        const others = byName.get(name);
        if (others) others.push([unit, index]);
        else byName.set(name, [[unit, index]]);
      }
    }
    for (const variables of byName.values()) {
      if (variables.every(([unit]) => unit === variables[0][0])) continue;
      for (const [unit, index] of variables) this.byUnit.get(unit)?.push(index) ?? this.byUnit.set(unit, [index]);
    }
  }

  /** Entry indices. */
  of(unit: Unit): number[] {
    return this.byUnit.get(unit) ?? [];
  }
}
