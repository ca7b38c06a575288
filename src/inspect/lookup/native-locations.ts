import type { LossReason } from '../../../transform/report.js';
import { Translator } from '../../../transform/translator.js';
import { DebugOutput } from '../../../writer/debug-output.js';
import type { ParsedFunction, ParsedMap } from '../../map/parsed.js';
import type { Architecture } from '../../map/types.js';
import { Cursor } from '../../read/cursor.js';
import type { Entry } from '../../read/dwarf/entry.js';
import type { Unit } from '../../read/dwarf/unit.js';
import type { NativeOffset } from '../../read/offsets.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { expressionText } from '../expression-text.js';
import type { VariableLocation } from './types.js';

/** One address of a map's code. */
export interface NativePoint {
  map: ParsedMap;
  code: ParsedFunction;
  offset: NativeOffset;
}

/** As little of the map as gives the same answers at the point. */
function mapAround({ map, code, offset }: NativePoint): ParsedMap {
  const entry = code.partOf ?? code.address;
  // For a global, the translator tells what it makes of the first context that it finds.
  const contexts = code.contexts.filter(({ from, to }) => from <= offset && offset < to);
  const functions = map.functions.flatMap((each) => {
    if ((each.partOf ?? each.address) === entry) return { ...each, contexts: each === code ? contexts : [] };
    // What any function clobbers is unsafe across every call.
    return each.clobbered.length > 0 ? { ...each, size: 0, values: [], contexts: [] } : [];
  });
  return { ...map, functions, stubs: [], context: contexts.length > 0 ? undefined : map.context };
}

/** Runs the translator on the function at a point, and hears what it decides for the variables of some units there. */
export function nativeLocations(
  module: WasmModule,
  units: Unit[],
  point: NativePoint,
): (variable: Entry) => VariableLocation | undefined {
  const map = mapAround(point);
  const address = Number(point.code.address) + point.offset;
  const decisions = new Map<string, Uint8Array | LossReason>();
  const keyOf = ({ unit, offset }: Entry): string => `${units.indexOf(unit)} ${offset}`;
  const onLocation = (variable: Entry, from: number, to: number, result: Uint8Array | LossReason): void => {
    // Of entries that overlap, a debugger takes the first.
    if (address < from || address >= to || decisions.get(keyOf(variable)) instanceof Uint8Array) return;
    decisions.set(keyOf(variable), result);
  };
  new Translator(module, { onLocation }, { units, problems: [] }).translateParsed(map, new DebugOutput(), 'whole');
  return (variable) => {
    const decision = decisions.get(keyOf(variable));
    if (!(decision instanceof Uint8Array)) return decision && { reason: decision };
    return { expression: expressionText(new Cursor(decision, 'native location'), { arch: map.arch as Architecture }) };
  };
}
