import type { ParsedFunction, ParsedMap } from '../../src/map/parsed.js';
import { byAddress } from '../../src/map/verify.js';
import { hex, InputError } from '../../src/read/errors.js';
import type { NativeOffset } from '../../src/read/offsets.js';
import { append, type Ranges } from '../ranges.js';

const MAX_SPAN = 2n ** 52n;
/** A function's offsets are small integers, so a cold part further off than this stands by itself. */
const MAX_PART_DISTANCE = 2n ** 29n;

export interface Part {
  offset: NativeOffset;
  source: ParsedFunction;
}

/** One native function: an entry of the map with its cold parts. Its offsets count from the lowest of them. */
export class Instance {
  /** Its lowest address, less the image's origin. */
  readonly base: number;
  readonly entry: NativeOffset;
  /** In address order. */
  readonly parts: Part[];
  readonly ranges: Ranges = [];
  /** What `callFreeCode` found, once that was needed. */
  callFree: Ranges | undefined = undefined;

  constructor(
    readonly main: ParsedFunction,
    coldParts: ParsedFunction[],
    origin: bigint,
  ) {
    const sources = coldParts.length > 0 ? [main, ...coldParts].sort(byAddress) : [main];
    const lowest = sources[0].address;
    this.base = Number(lowest - origin);
    this.entry = Number(main.address - lowest);
    this.parts = sources.map((source) => ({ offset: Number(source.address - lowest), source }));
    for (const { offset, source } of this.parts) append(this.ranges, offset, offset + source.size);
  }
}

/** The lowest code address. Counting from it keeps addresses exact above 2^53, and mostly small integers. */
export function originOf({ functions, stubs }: ParsedMap): bigint {
  const code = [...functions, ...stubs];
  let origin = code[0]?.address ?? 0n;
  for (const { address } of code) if (address < origin) origin = address;
  const far = code.find(({ address }) => address - origin > MAX_SPAN);
  if (far) throw new InputError(`${far.path}.address: more than 2^52 bytes from the lowest address in the map`, 'map');
  return origin;
}

/** The map's functions, with cold parts joined to their entries, in address order. */
export function instancesOf(map: ParsedMap, origin: bigint): Instance[] {
  const functions = map.functions.filter(({ size }) => size > 0);
  const entries = functions.filter(({ partOf }) => partOf === undefined);
  const coldParts = new Map<bigint | undefined, ParsedFunction[]>();
  if (entries.length < functions.length) for (const { address } of entries) coldParts.set(address, []);
  for (const part of functions) {
    if (part.partOf === undefined) continue;
    const siblings = coldParts.get(part.partOf);
    if (!siblings) throw new InputError(`${part.path}.partOf: no function is entered at ${hex(part.partOf)}`, 'map');
    const distance = part.address > part.partOf ? part.address - part.partOf : part.partOf - part.address;
    const isNear = distance + BigInt(part.size) < MAX_PART_DISTANCE;
    (isNear ? siblings : entries).push(part);
  }
  return entries.sort(byAddress).map((entry) => new Instance(entry, coldParts.get(entry.address) ?? [], origin));
}
