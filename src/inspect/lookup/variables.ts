import { Cursor } from '../../read/cursor.js';
import { DW_AT, DW_OP, DW_TAG } from '../../read/dwarf/constants.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { readExpression } from '../../read/dwarf/expression.js';
import { classOf } from '../../read/dwarf/forms.js';
import type { Unit } from '../../read/dwarf/unit.js';
import type { CodeOffset } from '../../read/offsets.js';
import { inherited, qualifiedName, quietly } from '../entries.js';
import { expressionText } from '../expression-text.js';
import { bytesText, constantText } from '../spelling.js';
import { type NativePoint, nativeLocations } from './native-locations.js';
import type { SourceFrame, SourceIndex } from './source-index.js';
import type { LookupFrame, LookupVariable, VariableLocation } from './types.js';

function isVariable({ tag }: Entry): boolean {
  return tag === DW_TAG.variable || tag === DW_TAG.formal_parameter;
}

/** A scope's variables, with those that only its abstract origin has, because the compiler removed them. */
function variablesOf(scope: Entry): Entry[] {
  const own = scope.children().filter(isVariable);
  const present = new Set(own.map((entry) => entry.reference(DW_AT.abstract_origin)?.offset));
  const abstract = scope.reference(DW_AT.abstract_origin)?.children().filter(isVariable) ?? [];
  return [...own, ...abstract.filter(({ offset }) => !present.has(offset))];
}

/** The variables that the unit and the namespaces around a function define. */
function globalsAround(subprogram: Entry): Entry[] {
  const globals: Entry[] = [];
  for (let scope = (subprogram.holderOf(DW_AT.name) ?? subprogram).parent; scope; scope = scope.parent) {
    if (scope.tag !== DW_TAG.namespace && scope.parent) continue;
    for (const child of scope.children()) if (isVariable(child) && !child.has(DW_AT.declaration)) globals.push(child);
  }
  return globals;
}

/** The linker leaves all ones as the address of data that it dropped. */
function readsDroppedData(cursor: Cursor, unit: Unit): boolean {
  return readExpression(cursor, unit).some(({ code, first }) => {
    const indexed = code === DW_OP.addrx || code === DW_OP.GNU_addr_index;
    const address = indexed ? unit.indexedAddress(first) : code === DW_OP.addr && first;
    return address !== false && address >= 2 ** (8 * unit.addressSize) - 1;
  });
}

function expressionAt(entry: Entry, attribute: number, offset: CodeOffset): string | undefined {
  const found = entry.locations(attribute).find(({ from, to }) => from <= offset && offset < to);
  if (!found || found.start === found.end) return undefined;
  const open = (): Cursor => new Cursor(found.bytes, 'location', found.start, found.end);
  if (readsDroppedData(open(), entry.unit)) return undefined;
  return expressionText(open(), { unit: entry.unit, entry: (target) => qualifiedName(target) ?? '(anonymous)' });
}

function constantOf(holder: Entry): string | undefined {
  const attribute = holder.attribute(DW_AT.const_value);
  if (attribute && classOf(attribute.form) === 'constant') return constantText(holder.unit, attribute);
  const block = holder.block(DW_AT.const_value);
  return block ? bytesText(block) : JSON.stringify(holder.string(DW_AT.const_value));
}

function wasmLocation(variable: Entry, offset: CodeOffset): VariableLocation {
  const expression = inherited(variable, DW_AT.location, (holder) => expressionAt(holder, DW_AT.location, offset));
  if (expression) return { expression };
  const constant = inherited(variable, DW_AT.const_value, constantOf);
  if (constant) return { expression: `constant ${constant}` };
  const hasList = inherited(variable, DW_AT.location, (holder) => holder.locations().some(({ to }) => to < Infinity));
  return { reason: hasList ? 'not-live' : 'optimized-out' };
}

type NativeFinder = (variable: Entry, wasm: VariableLocation, frame: SourceFrame) => VariableLocation;

function nativeFinder(index: SourceIndex, chain: SourceFrame[], point: NativePoint | 'not-compiled'): NativeFinder {
  if (point === 'not-compiled') return (_, wasm) => ('reason' in wasm ? wasm : { reason: 'no-native-code' });
  const units = new Set(chain.flatMap(({ scopes }) => scopes.flatMap(unitsOf)));
  const decided = nativeLocations(index.module, [...units], point);
  return (variable, wasm, { scopes }) => {
    const holder = variable.holderOf(DW_AT.location);
    if ('reason' in wasm || !holder) return wasm;
    // The translator names a variable by its entry, which the copies of a recursive function share.
    const copies = chain.filter((other) => other.scopes.at(-1)?.offset === scopes.at(-1)?.offset);
    if (copies.length > 1) return { reason: 'inlined-into-itself' };
    return decided(holder) ?? { reason: wasm.expression.includes('DW_OP_fbreg') ? 'in-prologue' : 'not-translated' };
  };
}

/** A scope's unit, and its origin's, which holds the static variables of an inlined function. */
function unitsOf(scope: Entry): Unit[] {
  return [scope.unit, quietly(() => scope.reference(DW_AT.abstract_origin))?.unit ?? scope.unit];
}

/** The frames with their variables. Without a `point` there is no map, and so no native location to give. */
export function describeVariables(
  index: SourceIndex,
  chain: SourceFrame[],
  point?: NativePoint | 'not-compiled',
): LookupFrame[] {
  const findNative = point && nativeFinder(index, chain, point);
  return chain.map((source, position) => {
    const { frame, offset, scopes, subprogram } = source;
    if (!subprogram) return { ...frame, variables: [] };
    const describe = (entry: Entry, isGlobal: boolean): LookupVariable | undefined => {
      const { name, tag } = entry;
      if (name === undefined) return undefined;
      const kind = isGlobal ? 'global' : tag === DW_TAG.variable ? 'local' : 'parameter';
      const wasm = index.tolerate(() => wasmLocation(entry, offset)) ?? { reason: 'damaged' };
      return { name, kind, wasm, ...(findNative && { native: findNative(entry, wasm, source) }) };
    };
    const list = (read: () => Entry[], isGlobal: boolean): LookupVariable[] =>
      (index.tolerate(read) ?? []).flatMap((entry) => index.tolerate(() => describe(entry, isGlobal)) ?? []);
    const locals = scopes.flatMap((scope) => list(() => variablesOf(scope), false));
    const globals = position === chain.length - 1 ? list(() => globalsAround(subprogram), true) : [];
    const frameBase = index.tolerate(() => expressionAt(subprogram, DW_AT.frame_base, offset));
    return { ...frame, ...(frameBase && { frameBase }), variables: [...locals, ...globals] };
  });
}
