import type { Code } from '../../../transform/open-module.js';
import type { NativeCode, ParsedFunction } from '../../map/parsed.js';
import type { Host } from './host.js';

/** What comes and goes as one: a function with its cold parts, or a stub. */
export interface Routine extends Code {
  /** The memory to which a discarded function's description was moved. */
  parking?: { address: number; size: number };
}

export const partsOf = ({ functions, stubs }: Code): NativeCode[] => [...functions, ...stubs];

/** The Wasm function's index; `undefined` for a stub. */
export const indexOf = ({ functions }: Routine): number | undefined => functions[0]?.index;

/** Fresh columns lie in a large buffer with much else, which a routine must not keep alive. */
function detached(part: ParsedFunction): ParsedFunction {
  const { native, ends, wasm } = part.offsets;
  return { ...part, offsets: { ...part.offsets, native: native.slice(), ends: ends.slice(), wasm: wasm.slice() } };
}

/** A cold part whose entry is missing stands alone, for the translation to refuse. */
export function routinesOf({ functions, stubs, dataAddresses }: Code): Routine[] {
  const byEntry = new Map<bigint, ParsedFunction[]>();
  for (const part of functions) {
    const entry = part.partOf ?? part.address;
    if (part.size > 0) byEntry.set(entry, [...(byEntry.get(entry) ?? []), detached(part)]);
  }
  return [
    ...Array.from(byEntry.values(), (parts) => ({ functions: parts, stubs: [], dataAddresses })),
    ...stubs.filter(({ size }) => size > 0).map((stub) => ({ functions: [], stubs: [stub], dataAddresses })),
  ];
}

export function joined(routines: Routine[]): Code {
  return {
    functions: routines.flatMap(({ functions }) => functions),
    stubs: routines.flatMap(({ stubs }) => stubs),
    dataAddresses: [...new Set(routines.map(({ dataAddresses }) => dataAddresses))].flat(),
  };
}

/** The same function in memory that never runs, where a debugger can keep its breakpoints. */
export function parked({ functions, dataAddresses }: Routine, host: Host): Routine | undefined {
  const size = functions.reduce((sum, part) => sum + part.size, 0);
  const start = host.reserve(size);
  if (start === undefined) return undefined;
  const parking = { address: start, size };
  const entry = BigInt(parking.address);
  let next = entry;
  const entryFirst = functions.toSorted((a, b) => Number(a.partOf !== undefined) - Number(b.partOf !== undefined));
  const moved = entryFirst.map((part) => {
    const address = next;
    next += BigInt(part.size);
    return { ...part, address, partOf: address === entry ? undefined : entry };
  });
  return { functions: moved, stubs: [], dataAddresses, parking };
}
