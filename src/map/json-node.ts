import { InputError } from '../read/errors.js';

const MAX_BITS = 128;

function describe(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'object' && value !== null) return 'an object';
  return typeof value === 'string' ? JSON.stringify(value.slice(0, 40)) : String(value);
}

/** A value in the map that knows its JSON path, so that every complaint names its place. */
export class JsonNode {
  constructor(
    readonly value: unknown,
    private readonly parent?: JsonNode,
    private readonly key?: string | number,
  ) {}

  get path(): string {
    if (!this.parent) return '';
    const above = this.parent.path;
    return typeof this.key === 'number' ? `${above}[${this.key}]` : `${above}${above && '.'}${this.key}`;
  }

  fail(cause: string): never {
    throw new InputError(`${this.path || 'the map'}: ${cause}`, 'map');
  }

  expected(what: string): never {
    return this.fail(
      this.value === undefined ? `missing; expected ${what}` : `expected ${what}, not ${describe(this.value)}`,
    );
  }

  at(key: string | number): JsonNode {
    return new JsonNode((this.value as Record<string, unknown>)[key], this, key);
  }

  /** The member, unless it is absent. */
  optional(key: string): JsonNode | undefined {
    return (this.value as Record<string, unknown>)[key] === undefined ? undefined : this.at(key);
  }

  /** Checks that this is an object, and with `known`, that it has no other keys but extensions. */
  object(known?: readonly string[]): this {
    const { value } = this;
    if (typeof value !== 'object' || value === null || Array.isArray(value)) this.expected('an object');
    if (!known) return this;
    for (const key in value) {
      if (!known.includes(key) && !isExtension(key)) this.at(key).fail(`unknown key; expected ${known.join(', ')}`);
    }
    return this;
  }

  items(): unknown[] {
    return Array.isArray(this.value) ? this.value : this.expected('a list');
  }

  list<T>(readItem: (item: JsonNode, position: number) => T): T[] {
    const items = this.items();
    const results: T[] = [];
    for (let i = 0; i < items.length; i++) results.push(readItem(new JsonNode(items[i], this, i), i));
    return results;
  }

  string(): string {
    return typeof this.value === 'string' ? this.value : this.expected('a string');
  }

  boolean(): boolean {
    return typeof this.value === 'boolean' ? this.value : this.expected('true or false');
  }

  oneOf<T>(choices: readonly T[]): T {
    return choices.includes(this.value as T) ? (this.value as T) : this.expected(`one of ${choices.join(', ')}`);
  }

  integer(): number {
    return Number.isSafeInteger(this.value) ? (this.value as number) : this.expected('an integer');
  }

  /** An index, an offset or a size. */
  natural(): number {
    return isNatural(this.value) ? this.value | 0 : this.expected('an integer from 0 to 2^31 - 1');
  }

  /** The same for an optional member whose value the caller has read. It makes a node only to complain. */
  naturalAt(key: string, value: unknown, fallback: number): number {
    if (value === undefined) return fallback;
    return isNatural(value) ? value | 0 : this.at(key).natural();
  }

  /** A bit pattern. A negative integer gives its 64-bit two's complement. */
  bits(): bigint {
    const { value } = this;
    if (Number.isSafeInteger(value)) return BigInt.asUintN(64, BigInt(value as number));
    if (typeof value === 'string' && /^0x[0-9a-f]+$/i.test(value) && value.length <= 2 + MAX_BITS / 4)
      return BigInt(value);
    return this.expected('an integer up to 2^53 - 1 or a "0x" string');
  }

  address(): bigint {
    const bits = this.bits();
    return (this.value as number) < 0 || bits >> 64n ? this.expected('a 64-bit address') : bits;
  }
}

export function isNatural(value: unknown): value is number {
  return typeof value === 'number' && (value | 0) === value && value >= 0;
}

export function isExtension(key: string): boolean {
  return key.startsWith('x-') || key === '$schema';
}
