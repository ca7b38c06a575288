import { describeModule } from '../../../transform/describe.js';
import { remapPath } from '../../../transform/paths.js';
import { DW_AT, DW_TAG } from '../../read/dwarf/constants.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { filePath, type LineHeader } from '../../read/dwarf/line-header.js';
import { LineTable } from '../../read/dwarf/lines.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { tolerate } from '../../read/errors.js';
import type { CodeOffset } from '../../read/offsets.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { covers, linkageName, qualifiedName } from '../entries.js';
import type { SourceOptions } from '../options.js';
import type { LookupFrame } from './types.js';

type Position = Pick<LookupFrame, 'file' | 'line' | 'column'>;

export interface SourceFrame {
  frame: LookupFrame;
  offset: CodeOffset;
  /** The blocks that hold the offset, the innermost first, and then the function or inlined call. */
  scopes: Entry[];
  /** The function that all of it was compiled into. */
  subprogram?: Entry;
}

const SCOPE_TAGS: number[] = [DW_TAG.lexical_block, DW_TAG.inlined_subroutine, DW_TAG.try_block, DW_TAG.catch_block];

/** From the innermost scope that holds the offset out to the function. After wasm-opt, those between may not hold it. */
function scopesAt(subprogram: Entry, offset: CodeOffset): Entry[] {
  const { unit, index: first } = subprogram;
  const { tags, ends, parents } = unit.entries;
  let innermost = first;
  for (let index = first + 1; index < ends[first]; index++) {
    if (!SCOPE_TAGS.includes(tags[index])) index = ends[index] - 1;
    else if (covers(unit.entry(index).ranges(), offset)) innermost = index;
  }
  const scopes: Entry[] = [];
  for (let index = innermost; index >= first; index = parents[index]) scopes.push(unit.entry(index));
  return scopes;
}

/** Answers where in the source a code offset of one core module is. */
export class SourceIndex {
  readonly damage: Set<string>;
  private readonly units: Unit[];
  private readonly subprograms = new Map<Body, Entry[]>();
  private readonly tables = new Map<Unit, LineTable | undefined>();

  constructor(
    readonly module: WasmModule,
    private readonly options: SourceOptions,
  ) {
    const { units, problems, warnings = [] } = describeModule(module, options);
    this.units = units;
    this.damage = new Set(problems.map(({ detail }) => detail));
    // A `main` that was built without -g is no damage.
    for (const { text } of warnings) if (!text.includes('does not cover main')) this.damage.add(text);
    for (const unit of units) this.tolerate(() => this.addSubprograms(unit));
  }

  /** The chain of inlined calls at an offset within a body, the innermost first. */
  framesAt(offset: CodeOffset, body: Body): SourceFrame[] {
    const subprogram = this.subprograms.get(body)?.find((entry) => covers(entry.ranges(), offset));
    const described = subprogram && this.tolerate(() => this.chain(subprogram, offset, body));
    if (described) return described;
    const position = this.units
      .filter((unit) => this.mayCover(unit, offset))
      .reduce<Position | undefined>((found, unit) => found ?? this.positionAt(unit, offset, body.start), undefined);
    const frame = { function: this.module.functionName(body.index), inlined: false, ...position };
    return [{ frame, offset, scopes: [] }];
  }

  private lineTable(unit: Unit): LineTable | undefined {
    if (!this.tables.has(unit)) {
      const table = this.tolerate(() => unit.lineHeader && new LineTable(unit.lineHeader));
      if (table?.damage) this.damage.add(table.damage);
      this.tables.set(unit, table);
    }
    return this.tables.get(unit);
  }

  tolerate<T>(read: () => T): T | undefined {
    return tolerate(read, (error) => this.damage.add(error.message));
  }

  private addSubprograms(unit: Unit): void {
    const { count, tags, damage } = unit.entries;
    if (damage) this.damage.add(damage);
    for (let index = 0; index < count; index++) {
      if (tags[index] !== DW_TAG.subprogram) continue;
      const entry = unit.entry(index);
      const ranges = this.tolerate(() => entry.ranges()) ?? [];
      for (let i = 0; i < ranges.length; i += 2) {
        // Old producers start a function at its size field, which is outside the body.
        const body = this.module.bodyAt(ranges[i]) ?? this.module.bodyAt(ranges[i + 1] - 1);
        if (!body) continue;
        if (!this.subprograms.get(body)?.push(entry)) this.subprograms.set(body, [entry]);
      }
    }
  }

  private mayCover(unit: Unit, offset: CodeOffset): boolean {
    const { root } = unit.skeleton ?? unit;
    const hasExtent = (): boolean => root.has(DW_AT.ranges) || root.has(DW_AT.high_pc);
    return this.tolerate(() => !hasExtent() || covers(root.ranges(), offset)) ?? false;
  }

  private chain(subprogram: Entry, offset: CodeOffset, body: Body): SourceFrame[] {
    const frames: SourceFrame[] = [];
    let position = this.positionAt(subprogram.unit, offset);
    let scopes: Entry[] = [];
    for (const scope of scopesAt(subprogram, offset)) {
      scopes.push(scope);
      const inlined = scope.tag === DW_TAG.inlined_subroutine;
      if (!inlined && scope.tag !== DW_TAG.subprogram) continue;
      const linkage = linkageName(scope);
      const name = qualifiedName(scope) ?? linkage ?? (inlined ? '(anonymous)' : this.module.functionName(body.index));
      const frame = { function: name, ...(linkage ? { linkageName: linkage } : {}), inlined, ...position };
      frames.push({ frame, offset, scopes, subprogram });
      scopes = [];
      const [file, line, column] = [DW_AT.call_file, DW_AT.call_line, DW_AT.call_column].map((at) => scope.number(at));
      position = file === undefined ? undefined : this.position(scope.unit.lineHeader, file, line, column);
    }
    return frames;
  }

  /** A row before `earliest` belongs to other code, such as a dropped function that lies over this one. */
  private positionAt(unit: Unit, offset: CodeOffset, earliest: CodeOffset = 0): Position | undefined {
    const table = this.lineTable(unit);
    const row = table?.rowAt(offset) ?? -1;
    if (!table || row < 0 || table.addresses[row] < earliest) return undefined;
    return this.position(table.header, table.files[row], table.lines[row], table.columns[row]);
  }

  private position(header: LineHeader | undefined, file: number, line = 0, column = 0): Position | undefined {
    const path = header && filePath(header, file);
    return path === undefined ? undefined : { file: remapPath(path, this.options.prefixMap), line, column };
  }
}
