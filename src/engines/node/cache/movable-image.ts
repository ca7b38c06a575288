// V8 puts the functions somewhere else each time, and in another order. So they are translated at made-up addresses,
// whose high half is a slot and whose low half an offset, and the image is linked once each slot has its address.
import { imageParts } from '../../../../transform/image.js';
import type { DebugOutput } from '../../../../writer/debug-output.js';
import type { Address } from '../../../jit/native.js';
import type { ParsedMap } from '../../../map/parsed.js';
import { ARCH } from '../processor.js';

/** `statics` is linear memory, which stays at 0. The module's bodies follow in order, and then the stubs. */
export const SLOT = { statics: 1, cell: 2, memoryRecord: 3, firstBody: 4 } as const;
const SLOT_SIZE = 2 ** 32;

export const inSlot = (slot: number, offset: number = 0): Address => slot * SLOT_SIZE + offset;
export const slotOf = (address: Address): number => Math.floor(address / SLOT_SIZE);
export const placed = (address: Address, slots: Float64Array): Address =>
  slots[slotOf(address)] + (address % SLOT_SIZE);

export interface MovableSection {
  name: string;
  bytes: Uint8Array;
  /** Where its addresses are. */
  sites: Int32Array;
  /** See `SectionWriter`. */
  gapRuns: number[];
}

export interface MovableImage {
  sections: MovableSection[];
  symbols: [name: string, address: Address, size: number, forwards?: boolean][];
  dataAddresses: Address[];
}

/** `existing` is what `output` was made with. */
export function movableImage(map: ParsedMap, output: DebugOutput, existing: Map<string, Uint8Array>): MovableImage {
  const names = new Set([...existing.keys(), ...output.sections().map(({ name }) => name)]);
  return {
    sections: [...names].map((name) => {
      const section = output.section(name);
      return {
        name,
        bytes: section.view(),
        sites: new Int32Array(section.addressSites),
        gapRuns: section.gapRuns ?? [],
      };
    }),
    symbols: output.symbols.map(({ name, address, size, forwards }) => [name, Number(address), size, forwards]),
    dataAddresses: map.dataAddresses.map(Number),
  };
}

const readAddress = (view: DataView, at: number): Address =>
  inSlot(view.getUint32(at + 4, true), view.getUint32(at, true));

function writeAddress(view: DataView, at: number, address: Address): void {
  view.setUint32(at, address, true);
  view.setUint32(at + 4, address / SLOT_SIZE, true);
}

/** Replaces the addresses at some of a section's sites. */
export function moveAddresses(bytes: Uint8Array, sites: Int32Array, move: (address: Address) => Address): void {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let i = 0; i < sites.length; i++) writeAddress(view, sites[i], move(readAddress(view, sites[i])));
}

/** Each gap is to reach from the end of one function to the start of the next, in the order that they now have. */
function sortGaps({ bytes, gapRuns }: MovableSection): void {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let run = 0; run < gapRuns.length; run += 3) {
    const [start, count, size] = gapRuns.slice(run, run + 3);
    // An entry is its kind and two addresses. The first one's start and the last one's end stay.
    for (const first of [start + 1 + 8, start + size + 1]) {
      const bounds = new Float64Array(count - 1).map((_, i) => readAddress(view, first + i * size)).sort();
      for (let i = 0; i < bounds.length; i++) writeAddress(view, first + i * size, bounds[i]);
    }
  }
}

/** The parts of the ELF file, given each slot's address. It uses the image up. */
export function link({ sections, symbols, dataAddresses }: MovableImage, slots: Float64Array): Uint8Array[] {
  const place = (address: Address): Address => placed(address, slots);
  for (const { bytes, sites } of sections) moveAddresses(bytes, sites, place);
  sections.forEach(sortGaps);
  return imageParts(
    { arch: ARCH.map, dataAddresses: dataAddresses.map(place).map(BigInt) },
    {
      symbols: symbols.map(([name, address, size, forwards]) => ({
        name,
        address: BigInt(place(address)),
        size,
        forwards,
      })),
      sections: () => sections,
    },
  );
}
