import { DW_FORM } from '../../src/read/dwarf/constants.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import type { DebugOutput } from '../../writer/debug-output.js';
import { IntMap } from '../int-map.js';
import type { Ledger } from '../report.js';

/** Copies the strings that are used into the output's `.debug_str`, each once, without decoding them. */
export class StringCopier {
  private readonly copiedBySection = new Map<Uint8Array, IntMap>();
  /** The last `.debug_str` asked about, to spare the look-up above. */
  private lastUnit: Unit | undefined = undefined;
  private lastCopied: IntMap | undefined = undefined;

  constructor(
    private readonly output: DebugOutput,
    private readonly ledger: Ledger,
  ) {}

  /** The output offset for a value of any string form but the inline one. */
  copy(unit: Unit, form: number, value: number): number {
    const known = unit === this.lastUnit && form === DW_FORM.strp && value < 2 ** 31 ? this.lastCopied?.get(value) : -1;
    return known !== undefined && known >= 0 ? known : this.add(unit, form, value);
  }

  private add(unit: Unit, form: number, value: number): number {
    return this.ledger.tolerate(() => this.read(unit, form, value)) ?? this.output.string('');
  }

  private read(unit: Unit, form: number, value: number): number {
    const cursor = unit.stringCursor(form, value);
    const copied = this.copiedBySection.get(cursor.bytes) ?? new IntMap();
    this.copiedBySection.set(cursor.bytes, copied);
    if (form === DW_FORM.strp) [this.lastUnit, this.lastCopied] = [unit, copied];
    let offset = cursor.done ? -1 : copied.get(cursor.pos);
    if (offset < 0) {
      const start = cursor.skipCString();
      offset = this.output.str.length;
      this.output.str.copy(cursor.bytes, start, cursor.pos);
      copied.exchange(start, offset);
    }
    return offset;
  }
}
