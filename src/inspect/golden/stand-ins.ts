// Replaces what may differ between two runs of a compiler: where its code and its data lie, and the order of its code.
import type { JsonNode } from '../../map/json-node.js';
import type { NativeCode, ParsedFunction, ParsedMap } from '../../map/parsed.js';
import { Place, type RawLocation } from '../../map/place.js';
import { MadeUpSymbols, type SymbolReference, type Symbols, type SymbolValue } from '../../map/symbols.js';
import { DW_OP } from '../../read/dwarf/constants.js';
import { hex } from '../../read/errors.js';

const FIRST_CODE = 0x10000n;
/** Unlike any real address, or any number that a program is likely to have. */
const FIRST_DATA = 0x1a5c3000000000n;
const DATA_SPACING = 2n ** 36n;

/** Made-up data addresses, each with the name that a golden file has for it. */
export class StandIns implements Symbols {
  /** The symbol that the map gave for code, by the address that was made up for it. */
  readonly codeSymbols = new Map<bigint, string>();
  private readonly names: string[] = [];
  private readonly positions = new Map<bigint | string, number>();
  private readonly ownerCounts = new Map<string, number>();
  private readonly codeAddresses = new MadeUpSymbols();

  address(node: JsonNode): bigint {
    return node.address();
  }

  code(reference: SymbolReference): bigint {
    const address = this.codeAddresses.code(reference);
    this.codeSymbols.set(address, reference.name + (reference.offset ? `+${hex(reference.offset)}` : ''));
    return address;
  }

  value({ name }: SymbolReference): SymbolValue {
    return { address: this.standIn(name, () => `&${name}`) };
  }

  /** A real address is named after the first thing that uses it. */
  replace(address: bigint, owner: string): bigint {
    if (this.nameOf(address)) return address;
    return this.standIn(address, () => {
      const count = (this.ownerCounts.get(owner) ?? 0) + 1;
      this.ownerCounts.set(owner, count);
      return count === 1 ? `@${owner}` : `@${owner}#${count}`;
    });
  }

  nameOf(address: bigint): string | undefined {
    const distance = address - FIRST_DATA + DATA_SPACING / 2n;
    const name = distance < 0n ? undefined : this.names[Number(distance / DATA_SPACING)];
    const offset = (distance % DATA_SPACING) - DATA_SPACING / 2n;
    return name && (offset === 0n ? name : offset > 0n ? `${name}+${offset}` : `${name}${offset}`);
  }

  private standIn(key: bigint | string, name: () => string): bigint {
    const position = this.positions.get(key) ?? this.names.push(name()) - 1;
    this.positions.set(key, position);
    return FIRST_DATA + DATA_SPACING * BigInt(position);
  }
}

/** Rebuilds places with stand-ins. Equal places stay the same object. */
class PlaceMover {
  private readonly moved = new Map<Place, Place>();

  constructor(private readonly standIns: StandIns) {}

  /** A constant is an address if `isAddress` says so, or if something is loaded from it. */
  move(place: Place, owner: string, isAddress: boolean): Place {
    const { kind, operand, number, size, bits, raw } = place;
    if (operand)
      return this.move(operand, owner, isAddress || kind === 'load').derive(kind as 'load' | 'add', number, size);
    if (!raw && kind !== 'address' && (kind !== 'constant' || !isAddress)) return place;
    const moved =
      this.moved.get(place) ??
      (raw
        ? new Place(kind, 0, undefined, 0, 0n, this.moveRaw(raw, owner))
        : new Place(kind, 0, undefined, 0, this.standIns.replace(bits, owner)));
    this.moved.set(place, moved);
    return moved;
  }

  private moveRaw({ bytes, operations }: RawLocation, owner: string): RawLocation {
    const view = new DataView(bytes.slice().buffer);
    for (const { code, start } of operations) {
      if (code === DW_OP.addr)
        view.setBigUint64(start + 1, this.standIns.replace(view.getBigUint64(start + 1, true), owner), true);
    }
    return { bytes: new Uint8Array(view.buffer), operations };
  }
}

const compareText = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

function byContents(a: ParsedFunction, b: ParsedFunction): number {
  const isPart = ({ partOf }: ParsedFunction): number => Number(partOf !== undefined);
  const text = ({ offsets }: ParsedFunction): string => `${offsets.native} ${offsets.wasm}`;
  return a.index - b.index || isPart(a) - isPart(b) || a.size - b.size || compareText(text(a), text(b));
}

/** Changes the map. Returns the symbols that it gave for its code. */
export function standardize(
  map: ParsedMap,
  standIns: StandIns,
  nameOf: (index: number) => string,
): Map<NativeCode, string | undefined> {
  const places = new PlaceMover(standIns);
  map.context &&= places.move(map.context, 'context', true);
  map.memories = map.memories.map((base, index) => base && places.move(base, `memory${index}`, true));
  const globals = [...map.globals].sort(([a], [b]) => a - b);
  map.globals = new Map(globals.map(([index, place]) => [index, places.move(place, `global${index}`, false)]));
  map.dataAddresses = [];

  map.functions.sort(byContents);
  map.stubs.sort((a, b) => compareText(a.name, b.name) || a.size - b.size);
  const symbols = new Map<NativeCode, string | undefined>();
  const moved = new Map<bigint, bigint>();
  let next = FIRST_CODE;
  for (const code of [...map.functions, ...map.stubs]) {
    symbols.set(code, standIns.codeSymbols.get(code.address));
    if (code.size > 0) moved.set(code.address, next);
    code.address = next;
    next += BigInt(code.size);
  }
  for (const code of map.functions) {
    if (code.partOf !== undefined) code.partOf = moved.get(code.partOf) ?? code.partOf;
    for (const value of code.values)
      value.place = places.move(value.place, nameOf(code.index), value.kind === 'context');
  }
  return symbols;
}
