import { packOffsets } from '../../map/packed.js';
import { REGISTERS } from '../../map/registers.js';
import type { Architecture, MapFunction, MapInline, MapValueRange } from '../../map/types.js';
import { artifactCursor, type ElfSymbol } from '../../native/elf.js';
import { DW_AT, DW_OP, DW_TAG } from '../../read/dwarf/constants.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { type Operation, readExpression } from '../../read/dwarf/expression.js';
import { type LineTable, ROW } from '../../read/dwarf/lines.js';
import { lowerBound } from '../../read/search.js';
import type { Body } from '../../read/wasm/module.js';
import { PINNED_VARIABLE } from './pin.js';
import type { Positions } from './positions.js';

/** One function as LLVM described it. */
export interface CompiledFunction {
  body: Body;
  symbol: ElfSymbol;
  subprogram: Entry;
  lines: LineTable;
}

type Range = [from: number, to: number];

/** The rows that start inside the function. */
function* rowsOf({ symbol, lines }: CompiledFunction): Generator<{ from: number; to: number; row: number }> {
  const { addresses, flags, count } = lines;
  const end = symbol.value + symbol.size;
  for (let row = lowerBound(addresses, symbol.value, 0, count); row + 1 < count && addresses[row] < end; row++) {
    const [from, to] = [addresses[row] - symbol.value, Math.min(addresses[row + 1], end) - symbol.value];
    if (from < to && !(flags[row] & ROW.endSequence)) yield { from, to, row };
  }
}

/** Reads line numbers as positions in the innermost function that was inlined at each address. */
export class FunctionMapper {
  /** Inlined calls whose position LLVM lost. They are placed at their caller's start. */
  unplacedCalls = 0;

  constructor(
    private readonly positions: Positions,
    /** The body that an inlined subroutine is a copy of. */
    private readonly bodyOf: (inlined: Entry) => Body,
  ) {}

  map(compiled: CompiledFunction): Pick<MapFunction, 'offsets' | 'inlines'> {
    const { inlines, bodies } = this.inlines(compiled);
    // For each byte, one more than the position of its innermost inline. Parents come before their children.
    const owners = new Uint32Array(compiled.symbol.size);
    inlines.forEach(({ ranges }, position) => {
      for (const [from, to] of ranges) owners.fill(position + 1, from, to);
    });

    const offsets: [number, number | null][] = [[0, compiled.body.start]];
    const add = (native: number, wasm: number | null): void => {
      if (wasm !== offsets[offsets.length - 1][1]) offsets.push([native, wasm]);
    };
    for (const { from, to, row } of rowsOf(compiled)) {
      // Code that has no location of its own continues a row, even into another function's ranges.
      for (let at = from; at < to; at++) {
        const owner = owners[at];
        if (at > from && owner === owners[at - 1]) continue;
        const body = owner ? bodies[owner - 1] : compiled.body;
        const offset = at === from ? this.positions.offset(body, compiled.lines.lines[row]) : null;
        const isEntry = at === (owner ? inlines[owner - 1].ranges[0][0] : 0);
        add(at, offset ?? (isEntry ? this.positions.entry(body, owner !== 0) : null));
      }
    }
    return { offsets: packOffsets(offsets), ...(inlines.length > 0 && { inlines }) };
  }

  private inlines({ subprogram, symbol, body }: CompiledFunction): { inlines: MapInline[]; bodies: Body[] } {
    const inlines: MapInline[] = [];
    const bodies: Body[] = [];
    const scopes: { scope: Entry; parent?: number }[] = [{ scope: subprogram }];
    for (const { scope, parent } of scopes) {
      for (const child of scope.children()) {
        if (child.tag === DW_TAG.lexical_block) scopes.push({ scope: child, parent });
        const ranges = child.tag === DW_TAG.inlined_subroutine ? rangesWithin(child, symbol) : [];
        if (ranges.length === 0) continue;
        const [caller, callee] = [parent === undefined ? body : bodies[parent], this.bodyOf(child)];
        const call = this.positions.call(caller, child.number(DW_AT.call_line) ?? 0, callee);
        if (call === undefined) this.unplacedCalls++;
        scopes.push({ scope: child, parent: inlines.length });
        inlines.push({
          function: callee.index,
          call: call ?? caller.start,
          ranges,
          ...(parent !== undefined && { parent }),
        });
        bodies.push(callee);
      }
    }
    return { inlines, bodies };
  }
}

function rangesWithin(scope: Entry, { value, size }: ElfSymbol): Range[] {
  const bounds = scope.ranges().map((address) => Math.min(Math.max(address - value, 0), size));
  return bounds.flatMap((from, i): Range[] => (i % 2 === 0 && from < bounds[i + 1] ? [[from, bounds[i + 1]]] : []));
}

/** Where the frame is set up and filled: from the first instruction with a line, less each epilogue. */
function framedRanges(compiled: CompiledFunction): Range[] {
  const { lines, flags } = compiled.lines;
  const ranges: Range[] = [];
  for (const { from, to, row } of rowsOf(compiled)) {
    const last = ranges.at(-1);
    if (flags[row] & ROW.epilogueBegin || (!last && lines[row] === 0)) continue;
    if (last?.[1] === from) last[1] = to;
    else ranges.push([from, to]);
  }
  return ranges;
}

function soleOperation(entry: Entry, attribute: number): Operation | undefined {
  const bytes = entry.block(attribute);
  const operations = bytes ? readExpression(artifactCursor(bytes, '.debug_info'), entry.unit) : [];
  return operations.length === 1 ? operations[0] : undefined;
}

/** A stack slot, as a DWARF register number and an offset. */
function slotOf(variable: Entry, subprogram: Entry): [register: number, offset: number] | undefined {
  const { code = 0, first = 0 } = soleOperation(variable, DW_AT.location) ?? {};
  if (code >= DW_OP.breg0 && code <= DW_OP.breg31) return [code - DW_OP.breg0, first];
  const base = soleOperation(subprogram, DW_AT.frame_base)?.code ?? 0;
  return code === DW_OP.fbreg && base >= DW_OP.reg0 && base < DW_OP.breg0 ? [base - DW_OP.reg0, first] : undefined;
}

/** The places of a pinned function's locals and operands. The address of its table serves as the map's context. */
export function pinnedValues(compiled: CompiledFunction, arch: Architecture): MapValueRange[] {
  const ranges = framedRanges(compiled);
  return compiled.subprogram.children().flatMap((variable) => {
    const slot = slotOf(variable, compiled.subprogram);
    const [name, kind, index] = PINNED_VARIABLE.exec(variable.name ?? '') ?? [];
    if (!name || !slot) return [];
    const [base, offset] = [{ register: REGISTERS[arch].names[slot[0]] }, slot[1]];
    const value: MapValueRange = kind
      ? { [kind]: Number(index), at: { load: base, offset } }
      : { context: true, at: { add: base, offset } };
    return ranges.map(([from, to]) => ({ ...value, from, to }));
  });
}
