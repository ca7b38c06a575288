// Decides how a function takes its arguments, or that this is not certain.
import {
  asParameter,
  leavesOf,
  lower,
  type Passing,
  type Resolve,
  type Signature,
  scalarParts,
  signatureOf,
} from '../../../transform/source/c-abi.js';
import { linkageName } from '../../../transform/source/names.js';
import { wasReshaped } from '../../../transform/source/results.js';
import { isAggregateTag, isPointerTag } from '../../../transform/source/types.js';
import { DW_AT, DW_LANG, DW_TAG } from '../../read/dwarf/constants.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { InstructionReader, OP } from '../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { type FunctionType, VALUE_SIZE, type ValueType } from '../../read/wasm/types.js';
import type { Guest } from './guest.js';
import { Refusal } from './refusal.js';

type Rules = (type: Entry | undefined, resolve: Resolve) => Passing | undefined;

/** Rust passes a structure of up to this size in an integer, or else by address, as its version decides. */
const RUST_SMALL = 8;

function isPlain({ type, size }: Passing): boolean {
  return !type || size === 0 || (!isAggregateTag(type.tag) && type.tag !== DW_TAG.array_type);
}

function uncertain(type: Entry | undefined, language: string): never {
  throw new Refusal(`${language} does not define how a ${type?.name ?? 'structure'} is passed`);
}

/** What has held in every version: a structure of two scalars is passed as both. The Wasm type must bear it out. */
const rustRules =
  (splitsPairs: boolean): Rules =>
  (declared, resolve) => {
    const passing = asParameter(declared, resolve);
    if (!passing?.type || isPlain(passing)) return passing?.size === 0 ? { ...passing, parts: [] } : passing;
    const { type, size } = passing;
    const isStructure = type.tag === DW_TAG.structure_type;
    const leaves = isStructure ? leavesOf(type, resolve)?.sort((a, b) => a.offset - b.offset) : undefined;
    const parts = leaves?.map((leaf) => scalarParts(leaf.type, leaf.offset));
    if (parts?.every((part) => part !== undefined)) {
      if (parts.length === 1 && passing.parts) return passing;
      if (parts.length === 2) return { type, size, parts: splitsPairs ? parts.flat() : undefined };
    }
    return size > RUST_SMALL ? { type, size, parts: undefined } : uncertain(type, 'Rust');
  };

const scalarRules: Rules = (declared, resolve) => {
  const passing = asParameter(declared, resolve);
  return !passing || isPlain(passing) ? passing : uncertain(passing.type, 'its language');
};

/** The conventions that a function may have, the likelier first. Zig, for one, gives its language as C. */
function rulesFor({ unit }: Entry): Rules[] {
  if (unit.root.number(DW_AT.language) === DW_LANG.Rust) return [rustRules(true), rustRules(false)];
  const producer = unit.root.string(DW_AT.producer) ?? unit.skeleton?.root.string(DW_AT.producer) ?? '';
  return [/\bclang version\b/.test(producer) ? asParameter : scalarRules];
}

const typeText = ({ params, results }: FunctionType): string => `(${params.join(', ')}) -> (${results.join(', ')})`;

/** Clang's constructors and destructors return `this`, and their DWARF does not say so. */
function fits(expected: FunctionType, actual: FunctionType, subprogram: Entry): boolean {
  const returnsThis = expected.results.length === 0 && subprogram.holderOf(DW_AT.object_pointer) !== undefined;
  return typeText(expected) === typeText(returnsThis ? { ...actual, results: [] } : actual);
}

function readsLocal(guest: Guest, body: Body, local: number): boolean {
  for (const reader = new InstructionReader(guest.module, body); reader.next(); ) {
    const isAccess = reader.opcode === OP.localGet || reader.opcode === OP.localSet || reader.opcode === OP.localTee;
    if (isAccess && reader.immediate === local) return reader.opcode === OP.localGet;
  }
  return false;
}

/**
 * Where it sees every call, an optimizer may pass what a pointer points at in its place, or assume an argument's value.
 * The Wasm type can stay the same, but the parameter then has no location.
 */
function checkUnspecialized(guest: Guest, index: number, subprogram: Entry, { result, parameters }: Signature): void {
  if (
    guest.slotOf(index) !== undefined ||
    guest.module.exports.some((item) => item.kind === 'function' && item.index === index)
  )
    return;
  const declared = (subprogram.reference(DW_AT.abstract_origin) ?? subprogram).children().filter(isParameter);
  const located = new Set(
    subprogram
      .children()
      .filter((child) => isParameter(child) && child.has(DW_AT.location))
      .map((child) => (child.reference(DW_AT.abstract_origin) ?? child).offset),
  );
  let local = result.parts ? 0 : 1;
  for (const [position, { type, parts }] of parameters.entries()) {
    const parameter = declared[position];
    const isLost = type && isPointerTag(type.tag) && parameter && !located.has(parameter.offset);
    if (isLost && !subprogram.holderOf(DW_AT.external) && readsLocal(guest, guest.module.body(index) as Body, local))
      throw new Refusal(`the optimizer may have changed its parameter ${parameter.name ?? position + 1}`);
    local += parts?.length ?? 1;
  }
}

const isParameter = ({ tag }: Entry): boolean => tag === DW_TAG.formal_parameter;

/** A thunk moves `this` and jumps on (Itanium C++ ABI, 5.1.4.2). It has the parameters of its target. */
const THUNK = /^_ZTc?(?:hn?\d+_|vn?\d+_n?\d+_)+/;

/** The function whose entry tells a function's types. */
export function describingFunction(guest: Guest, index: number): number {
  const subprogram = guest.program.describeFunction(index)?.subprogram;
  const name = (subprogram && linkageName(subprogram)) ?? '';
  return THUNK.test(name) ? (guest.functionNamed(name.replace(THUNK, '_Z')) ?? index) : index;
}

/** The C library's functions whose last Wasm parameter is the buffer of their variable arguments. */
const VARIADIC = /^(?:(?:f|s|sn|as|d)?i?printf|(?:f|s)?scanf|open(?:at)?|fcntl|ioctl)$/;

/** Without DWARF, the debugger has the function's Wasm type from a listing, and passes those values. */
function wasmSignature(module: WasmModule, index: number): Signature {
  const { params, results } = module.signature(index);
  if (results.length > 1 || [...params, ...results].some((type) => type === 'ref' || type === 'v128'))
    throw new Refusal('it has no debug information, and takes or returns more than numbers');
  const passing = (types: ValueType[]): Passing => {
    const parts = types.map((type) => ({ type, offset: 0, size: VALUE_SIZE[type], isSigned: false }));
    return { type: undefined, size: parts[0]?.size ?? 0, parts };
  };
  const isVariadic = VARIADIC.test(module.functionName(index));
  const parameters = params.slice(0, isVariadic ? -1 : undefined).map((type) => passing([type]));
  return { result: passing(results), parameters, isVariadic };
}

/** Throws a `Refusal` unless the function's Wasm type is the one that its DWARF implies. */
export function checkedSignature(guest: Guest, index: number): Signature {
  const described = describingFunction(guest, index);
  const subprogram = guest.program.describeFunction(described)?.subprogram;
  if (!subprogram) return wasmSignature(guest.module, index);
  if (wasReshaped(subprogram)) throw new Refusal('the optimizer has changed its parameters');
  const actual = guest.module.signature(index);
  const expected: string[] = [];
  for (const rules of rulesFor(subprogram)) {
    const signature = signatureOf(subprogram, (type) => rules(type, guest.resolve));
    if (!signature) throw new Refusal('the module only declares one of the types that it takes or returns');
    const lowered = lower(signature, guest.pointerSize === 8 ? 'i64' : 'i32');
    expected.push(typeText(lowered));
    if (!fits(lowered, actual, subprogram)) continue;
    checkUnspecialized(guest, described, subprogram, signature);
    return signature;
  }
  throw new Refusal(
    `its Wasm type is ${typeText(actual)}, where its declaration implies ${expected[0]}. ` +
      'An optimizer has changed it, or its language has a convention of its own',
  );
}
