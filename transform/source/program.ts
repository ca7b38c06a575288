import { DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { LineTable } from '../../src/read/dwarf/lines.js';
import type { LocationEntry } from '../../src/read/dwarf/lists.js';
import type { DebugInfo } from '../../src/read/dwarf/load.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { isFromWalrus } from '../../src/read/dwarf/walrus.js';
import { tolerate, unlessDamaged } from '../../src/read/errors.js';
import type { CodeOffset } from '../../src/read/offsets.js';
import { lowerBound } from '../../src/read/search.js';
import { readConstant } from '../../src/read/wasm/constant.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import { SECTION } from '../../src/read/wasm/sections.js';
import type { ValueType } from '../../src/read/wasm/types.js';
import { withLlvmArithmetic } from '../expression/llvm-idioms.js';
import { ExpressionCache, type WasmExpression } from '../expression/parse.js';
import type { LossReason } from '../report.js';
import { withImpliedValues } from './implied-values.js';
import { StaticAddresses } from './static-addresses.js';

/** What the debug information says about one function body. */
export interface Description {
  unit: Unit;
  /** Absent where only the unit's line table covers the body. */
  subprogram: Entry | undefined;
}

/** Line tables are large, so only the last few stay decoded. */
const CACHED_LINE_ROWS = 500_000;

export function hasCode(entry: Entry): boolean {
  return entry.abbreviation.hasCode;
}

function whyBodiless(subprogram: Entry): LossReason {
  const { misfitOf } = subprogram.unit.skeleton ?? subprogram.unit;
  const [from, to] = misfitOf ? subprogram.claimedRanges() : [];
  return (from !== undefined && misfitOf?.(from, to)) || 'dead-code';
}

function hasDataAtZero(module: WasmModule): boolean {
  const cursor = module.open(SECTION.data);
  if (!cursor || cursor.uleb() === 0 || cursor.uleb() !== 0) return false;
  const offset = readConstant(cursor);
  return offset.kind === 'integer' && offset.value === 0n;
}

/** A module and its debug information, indexed by function. It does not depend on any map. */
export class Program {
  readonly units: Unit[] = [];
  /** Roughly how many variables lie outside functions. */
  staticCount = 0;
  /** Whether walrus rewrote the module: it renumbers locals, and garbles the ranges of location lists. */
  readonly isFromWalrus: boolean;
  readonly expressions = new ExpressionCache();
  /** What indexing left out. */
  readonly omissions: { reason: LossReason; subject: string | Entry }[] = [];
  readonly warnings: string[];
  /** What `wereLocalsRenumbered` found, once that was needed. */
  hasStaleLocals: boolean | undefined = undefined;
  private readonly descriptions = new Map<Body, Description>();
  private readonly staticAddresses: StaticAddresses;
  private readonly bodyEnds: Uint32Array;
  private readonly lineTables = new Map<Unit, LineTable | undefined>();
  private cachedRows = 0;

  constructor(
    readonly module: WasmModule,
    debugInfo: DebugInfo,
  ) {
    this.isFromWalrus = isFromWalrus(module);
    this.staticAddresses = new StaticAddresses(module);
    this.bodyEnds = Uint32Array.from(module.bodies, ({ end }) => end);
    for (const { reason, detail } of debugInfo.problems) this.omissions.push({ reason, subject: detail });
    const { warnings = [] } = debugInfo;
    this.warnings = warnings.map(({ text }) => text);
    for (const { lost } of warnings) if (lost) this.omissions.push({ reason: 'uncovered-code', subject: lost });
    for (const unit of debugInfo.units) this.tolerate(() => this.indexSubprograms(unit));
    for (const unit of this.units) this.tolerate(() => this.indexLines(unit));
  }

  describe(body: Body): Description | undefined {
    return this.descriptions.get(body);
  }

  describeFunction(index: number): Description | undefined {
    return this.descriptions.get(this.module.body(index) as Body);
  }

  /** The types of a body's locals; none if its declarations are damaged. */
  locals(body: Body): ValueType[] {
    return unlessDamaged(() => this.module.locals(body).types) ?? [];
  }

  location(source: LocationEntry, variable: Entry): WasmExpression {
    const written = withImpliedValues(this.expressions.parse(source, variable.unit), variable);
    return this.staticAddresses.correct(withLlvmArithmetic(written));
  }

  /** Whether the linker removed a static's storage. Address 0 is the older mark, unless the module has data there. */
  isDeadData({ staticAddress, addressSize, slots }: WasmExpression): boolean {
    if (staticAddress === undefined) return false;
    if (staticAddress >= 2 ** (8 * addressSize) - 2) return true;
    return staticAddress === 0 && slots.length === 0 && !this.hasDataAtZero;
  }

  get hasDataAtZero(): boolean {
    return unlessDamaged(() => hasDataAtZero(this.module)) ?? false;
  }

  /** Throws if the table's header is damaged. */
  lines(unit: Unit): LineTable | undefined {
    if (this.lineTables.has(unit)) return this.lineTables.get(unit);
    if (this.cachedRows > CACHED_LINE_ROWS) {
      this.lineTables.clear();
      this.cachedRows = 0;
    }
    const header = (unit.skeleton ?? unit).lineHeader;
    const table = header && new LineTable(header);
    this.lineTables.set(unit, table);
    this.cachedRows += table?.count ?? 0;
    return table;
  }

  private tolerate(read: () => void): void {
    tolerate(read, (error) => this.omissions.push({ reason: 'damaged', subject: error.message }));
  }

  /** The position of the first body that ends after an offset. Some producers start a function at its size field. */
  private positionAt(offset: CodeOffset): number {
    return lowerBound(this.bodyEnds, offset + 1);
  }

  private indexSubprograms(unit: Unit): void {
    const { count, tags, parents, damage } = unit.entries;
    if (damage) this.omissions.push({ reason: 'damaged', subject: damage });
    if (count === 0) return;
    void unit.bases;
    this.units.push(unit);
    for (let index = 1; index < count; index++) {
      if (tags[index] === DW_TAG.subprogram) this.visitSubprogram(unit.entry(index));
      else if (tags[index] === DW_TAG.variable && (parents[index] === 0 || tags[parents[index]] === DW_TAG.namespace))
        this.staticCount++;
    }
  }

  private visitSubprogram(subprogram: Entry): void {
    this.tolerate(() => hasCode(subprogram) && this.indexSubprogram(subprogram));
  }

  private indexSubprogram(subprogram: Entry): void {
    const [start] = subprogram.ranges();
    const body = start === undefined ? undefined : this.module.bodies[this.positionAt(start)];
    const rival = body && this.descriptions.get(body)?.subprogram;
    const wins = !rival || (start <= body.start && rival.ranges()[0] > body.start);
    if (body && wins) this.descriptions.set(body, { unit: subprogram.unit, subprogram });
    if (!body) this.omissions.push({ reason: whyBodiless(subprogram), subject: subprogram });
    else if (rival) this.omissions.push({ reason: 'duplicate-function', subject: wins ? rival : subprogram });
  }

  /** Assembly files and `-gline-tables-only` give lines to functions that have no entry. */
  private indexLines(unit: Unit): void {
    const { bodies } = this.module;
    const ranges = hasCode(unit.root) || unit.skeleton ? unit.root.ranges() : [];
    if (ranges.length === 0 && unit.entries.count === 1) {
      const table = this.lines(unit);
      if (table?.count) ranges.push(table.addresses[0], table.addresses[table.count - 1]);
    }
    for (let i = 0; i < ranges.length; i += 2) {
      for (let position = this.positionAt(ranges[i]); bodies[position]?.start < ranges[i + 1]; position++) {
        const body = bodies[position];
        if (this.descriptions.has(body)) continue;
        const table = this.lines(unit);
        if (table && table.addresses[table.rowAt(body.end - 1)] >= body.start)
          this.descriptions.set(body, { unit, subprogram: undefined });
      }
    }
  }
}
