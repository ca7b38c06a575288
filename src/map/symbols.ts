import type { JsonNode } from './json-node.js';

/** A `symbol` of the map, with its `offset`. */
export interface SymbolReference {
  /** Of the name. */
  node: JsonNode;
  name: string;
  offset: number | undefined;
}

export interface SymbolValue {
  address: bigint;
  /** The symbol is not at `address`: its address is stored there. */
  isIndirect?: boolean;
}

/** Turns the symbols and addresses of a map into the addresses that it is translated at. */
export interface Symbols {
  /** The code is an object's, which has no addresses yet. */
  readonly isUnlinked?: boolean;
  /** Hears the map's `arch`. */
  expect?(arch: JsonNode): void;
  /** `size` comes with the address of a function or a stub. */
  address(node: JsonNode, size?: JsonNode): bigint;
  /** Where the code starts. A mere mention of it has no `size`. */
  code(reference: SymbolReference, size?: number): bigint;
  /** Where the symbol is, without the offset. */
  value(reference: SymbolReference): SymbolValue;
}

export function symbolReference(parent: JsonNode): SymbolReference {
  const node = parent.at('symbol');
  return { node, name: node.string() || node.expected('a name'), offset: parent.optional('offset')?.integer() };
}

const refuse = ({ node }: SymbolReference): never =>
  node.fail('a symbol has no address without its artifact: use redwarf attach --map');

export const NO_SYMBOLS: Symbols = { address: (node) => node.address(), code: refuse, value: refuse };

/** Above all that a process can map, and exact as a `number`. */
const FIRST_MADE_UP = 2n ** 51n;
const MADE_UP_SPACING = 2n ** 32n;

/** For a map that is studied without its artifact: each symbol lies far from all else. */
export class MadeUpSymbols implements Symbols {
  private readonly addresses = new Map<string, bigint>();

  address(node: JsonNode): bigint {
    return node.address();
  }

  code(reference: SymbolReference): bigint {
    return this.value(reference).address + BigInt(reference.offset ?? 0);
  }

  value({ name }: SymbolReference): SymbolValue {
    const address = this.addresses.get(name) ?? FIRST_MADE_UP + MADE_UP_SPACING * BigInt(this.addresses.size);
    this.addresses.set(name, address);
    return { address };
  }
}
