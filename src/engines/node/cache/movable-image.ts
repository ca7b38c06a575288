// V8 puts the functions somewhere else each time, and in another order. So they are translated at made-up addresses,
// whose high half is a slot and whose low half an offset, and the image is linked once each slot has its address.
import { buildImage } from '../../../../transform/image.js';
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
      return { name, bytes: section.view(), sites: new Int32Array(section.addressSites) };
    }),
    symbols: output.symbols.map(({ name, address, size, forwards }) => [name, Number(address), size, forwards]),
    dataAddresses: map.dataAddresses.map(Number),
  };
}

/** Replaces the addresses at some of a section's sites. */
export function moveAddresses(bytes: Uint8Array, sites: Int32Array, move: (address: Address) => Address): void {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let i = 0; i < sites.length; i++) {
    const address = move(inSlot(view.getUint32(sites[i] + 4, true), view.getUint32(sites[i], true)));
    view.setUint32(sites[i], address, true);
    view.setUint32(sites[i] + 4, address / SLOT_SIZE, true);
  }
}

/** The ELF file, given each slot's address. It uses the image up. */
export function link({ sections, symbols, dataAddresses }: MovableImage, slots: Float64Array): Uint8Array {
  const place = (address: Address): Address => placed(address, slots);
  for (const { bytes, sites } of sections) moveAddresses(bytes, sites, place);
  return buildImage(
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
