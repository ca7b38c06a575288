import { hexToBytes } from '@noble/hashes/utils';
import { Cursor } from '../read/cursor.js';
import { constantName, DW_OP } from '../read/dwarf/constants.js';
import { readExpression } from '../read/dwarf/expression.js';
import { tolerate } from '../read/errors.js';
import type { JsonNode } from './json-node.js';
import { Place, type RawLocation } from './place.js';
import type { Target } from './registers.js';
import { REGISTERS } from './registers.js';
import { type Symbols, symbolReference } from './symbols.js';

export const NATIVE_ENCODING = { version: 5, addressSize: 8, offsetSize: 4 };
const MAX_NESTING = 32;
const LOAD_SIZES = [1, 2, 4, 8, 16];
const KEYS = {
  load: ['load', 'offset', 'size'],
  register: ['register'],
  add: ['add', 'offset'],
  constant: ['constant'],
  address: ['address'],
  symbol: ['symbol', 'offset'],
  dwarf: ['dwarf'],
} as const;
const FORMS = Object.keys(KEYS) as (keyof typeof KEYS)[];
const REFERS_ELSEWHERE =
  /^(GNU_)?(call\d|call_ref|addrx|constx|\w+_index|\w+_type|convert|reinterpret|implicit_pointer|parameter_ref|variable_value|WASM_location)$/;

/** Reads the values of one map, giving equal ones the same `Place`. */
export class PlaceParser {
  private readonly leaves = new Map<number | string, Place>();
  private readonly cfa = new Place('cfa');
  private readonly context = new Place('context');

  constructor(
    private readonly arch: Target,
    private readonly symbols: Symbols,
  ) {}

  /** The image addresses that the places name. */
  get addresses(): bigint[] {
    return [...this.leaves.values()].flatMap(({ kind, bits, raw }) => {
      const operations = raw?.operations.filter(({ code }) => code === DW_OP.addr) ?? [];
      return kind === 'address' ? [bits] : operations.map(({ big, first }) => big ?? BigInt(first));
    });
  }

  register(node: JsonNode, name: string = node.string()): number {
    const { numbers, names } = REGISTERS[this.arch];
    return (
      numbers.get(name) ?? node.fail(`${this.arch} has no register "${name}"; use full-width names like ${names[5]}`)
    );
  }

  place(node: JsonNode, depth: number = 0): Place {
    return (depth === 0 && this.frameSlot(node.value)) || this.anyPlace(node, depth);
  }

  private anyPlace(node: JsonNode, depth: number): Place {
    const { value } = node;
    if (value === 'cfa' || value === 'context') return value === 'cfa' ? this.cfa : this.context;
    if (depth === MAX_NESTING) node.fail(`values are nested more than ${MAX_NESTING} deep`);
    const form = typeof value === 'object' && value !== null ? FORMS.find((key) => key in value) : undefined;
    if (!form) return node.expected(`"cfa", "context" or an object with one of ${FORMS.join(', ')}`);
    const operand = node.object(KEYS[form]).at(form);
    if (form === 'load' || form === 'add') {
      const offset = node.optional('offset')?.integer() ?? 0;
      return this.place(operand, depth + 1).derive(form, offset, node.optional('size')?.oneOf(LOAD_SIZES));
    }
    if (form === 'register') {
      const register = this.register(operand);
      return this.leaf(register, () => new Place(form, register));
    }
    if (form === 'dwarf') return this.leaf(`=${operand.string()}`, () => this.raw(operand));
    if (form === 'symbol') return this.symbol(node);
    return this.fixed(form, form === 'address' ? this.symbols.address(operand) : operand.bits());
  }

  private raw(node: JsonNode): Place {
    const raw = parseRaw(node);
    if (this.symbols.isUnlinked && raw.operations.some(({ code }) => code === DW_OP.addr))
      node.fail('DW_OP_addr means nothing in an object: use a symbol');
    return new Place('dwarf', 0, undefined, 0, 0n, raw);
  }

  private symbol(node: JsonNode): Place {
    const reference = symbolReference(node);
    const { offset = 0 } = reference;
    const { address, isIndirect } = this.symbols.value(reference);
    if (isIndirect) return this.fixed('address', address).derive('load', 0).derive('add', offset);
    return this.fixed('address', BigInt.asUintN(64, address + BigInt(offset)));
  }

  private fixed(kind: 'address' | 'constant', bits: bigint): Place {
    return this.leaf(`${kind} ${bits}`, () => new Place(kind, 0, undefined, 0, bits));
  }

  /** Maps hold this form by the hundred thousand, so it is recognized without making a node for each of its parts. */
  private frameSlot(value: unknown): Place | undefined {
    const { load, offset } = (value ?? {}) as Record<string, unknown>;
    if (load !== 'cfa' || !Number.isSafeInteger(offset)) return undefined;
    for (const key in value as object) if (key !== 'load' && key !== 'offset') return undefined;
    return this.cfa.derive('load', offset as number);
  }

  private leaf(key: number | string, make: () => Place): Place {
    let place = this.leaves.get(key);
    if (!place) {
      place = make();
      this.leaves.set(key, place);
    }
    return place;
  }
}

function parseRaw(node: JsonNode): RawLocation {
  const text = node.string();
  if (!/^([0-9a-f]{2})+$/i.test(text)) node.expected('pairs of hex digits');
  const bytes = hexToBytes(text);
  const check = (part: Uint8Array, nested: boolean): RawLocation['operations'] => {
    const read = (): RawLocation['operations'] => readExpression(new Cursor(part, 'expression'), NATIVE_ENCODING);
    const operations = tolerate(read, (error) => node.fail(error.message)) ?? [];
    for (const { code, block } of operations) {
      const name = constantName(DW_OP, code);
      const isEntryValue = name.endsWith('entry_value');
      if (REFERS_ELSEWHERE.test(name)) node.fail(`DW_OP_${name} refers to something outside the expression`);
      if (isEntryValue && nested) node.fail('an entry value holds another');
      if (isEntryValue && block) check(block, true);
    }
    return operations;
  };
  return { bytes, operations: check(bytes, false) };
}
