import { DW_AT, DW_TAG } from '../../read/dwarf/constants.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { classOf } from '../../read/dwarf/forms.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { qualifiedName, quietly, unitName } from '../entries.js';
import { speller } from '../spelling.js';

export const tagName: (tag: number) => string = speller('DW_TAG', DW_TAG);

const MAX_CHAIN = 16;
const MAX_PARTS = 4;
const MAX_LENGTH = 240;

interface UnitLabels {
  /** By section offset. */
  descriptions: Map<number, string>;
  ordinals?: Map<number, number>;
}

/** Names the targets of references by what they are, never by where they are. */
export class Labels {
  private readonly units = new Map<Unit, UnitLabels>();

  /** How an entry of `from` refers to `target`. */
  reference(target: Entry, from: Unit): string {
    const ordinal = this.ordinal(target);
    const elsewhere = target.unit !== from && !target.unit.isTypeUnit;
    const unit = elsewhere ? ` in ${JSON.stringify(unitName(target.unit))}` : '';
    return `${this.describe(target, 0)}${ordinal ? ` #${ordinal}` : ''}${unit}`;
  }

  /** Only entries that their unit refers to are counted, so that a new block or variable renumbers nothing. */
  ordinal({ unit, offset }: Entry): number | undefined {
    const labels = this.labelsOf(unit);
    labels.ordinals ??= this.countNamesakes(unit);
    return labels.ordinals.get(offset);
  }

  /** Frees what is known of a unit that has been printed. */
  forget(unit: Unit): void {
    this.labelsOf(unit).descriptions.clear();
  }

  private labelsOf(unit: Unit): UnitLabels {
    const labels = this.units.get(unit) ?? { descriptions: new Map() };
    this.units.set(unit, labels);
    return labels;
  }

  private countNamesakes(unit: Unit): Map<number, number> {
    const targets = new Map<number, Entry>();
    for (let index = 0; index < unit.entries.count; index++) {
      const entry = unit.entry(index);
      for (const { name, form } of entry.abbreviation.specs) {
        if (classOf(form) !== 'reference' || name === DW_AT.sibling) continue;
        const target = quietly(() => entry.reference(name));
        if (target?.unit === unit) targets.set(target.offset, target);
      }
    }
    const counts = new Map<string, number>();
    const ordinals = new Map<number, number>();
    for (const target of [...targets.values()].sort((a, b) => a.offset - b.offset)) {
      const description = this.describe(target, 0);
      const count = (counts.get(description) ?? 0) + 1;
      counts.set(description, count);
      if (count > 1) ordinals.set(target.offset, count);
    }
    return ordinals;
  }

  private describe(entry: Entry, chain: number): string {
    const { descriptions } = this.labelsOf(entry.unit);
    const known = descriptions.get(entry.offset);
    if (known !== undefined) return known;
    if (chain > MAX_CHAIN) return '...';
    // Ends a cycle of unnamed types.
    descriptions.set(entry.offset, '...');
    const description = quietly(() => this.compose(entry, chain + 1)) ?? '(damaged)';
    descriptions.set(entry.offset, description);
    return description;
  }

  /** An entry with no name is known by its first children and its type: `array_type {4} -> base_type int`. */
  private compose(entry: Entry, chain: number): string {
    const kind = tagName(entry.tag).slice('DW_TAG_'.length);
    const name = qualifiedName(entry);
    if (name !== undefined) return `${kind} ${name}`;
    const children = entry.children();
    const parts = children.slice(0, MAX_PARTS).map((child) => this.summarize(child, chain));
    if (children.length > MAX_PARTS) parts.push('...');
    const type = entry.type ?? entry.reference(DW_AT.signature);
    const text = `${kind}${parts.length > 0 ? ` {${parts.join(', ')}}` : ''}${type ? ` -> ${this.describe(type, chain)}` : ''}`;
    return text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH)}...` : text;
  }

  private summarize(child: Entry, chain: number): string {
    if (child.tag === DW_TAG.subrange_type)
      return `${child.number(DW_AT.count) ?? child.number(DW_AT.upper_bound) ?? ''}`;
    const { name, type } = child;
    return name ?? (type ? this.describe(type, chain) : '...');
  }
}
