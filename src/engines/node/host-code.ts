import { transform } from '../../../transform/index.js';
import { type Address, readBytes } from '../../jit/native.js';
import { GUARD_SIZE, registerGuardedImage, sweepImages } from '../../jit/register.js';
import type { MapStub } from '../../map/types.js';
import { type CodeObject, javaScriptRanges } from './v8.js';
import { frameRows, hasMarker, IN_FRAME } from './x64.js';

const EMPTY_MODULE = Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0);

/** The guard of the image that describes each wrapper. V8 shares wrappers, and announces them again. */
const wrapperGuards = new Map<Address, Address>();

function registerStubs(stubs: MapStub[], guard: Address): void {
  registerGuardedImage(transform(EMPTY_MODULE, { version: 1, arch: 'x86_64', functions: [], stubs }).elf, guard);
}

/**
 * Drops the images of code that V8 has freed, and describes the frames between Wasm and the host. V8 describes none,
 * and without them GDB's backtrace goes astray at the first JavaScript frame.
 */
export function registerHostCode(announced: CodeObject[]): void {
  const guards = sweepImages();
  for (const range of javaScriptRanges()) {
    const guard = range.address + range.size - GUARD_SIZE;
    if (!guards.has(guard)) registerStubs([{ ...range, frame: [IN_FRAME] }], guard);
  }
  for (const [address, guard] of wrapperGuards) if (!guards.has(guard)) wrapperGuards.delete(address);
  const added = announced.filter(
    ({ address, size }) => !wrapperGuards.has(address) && !guards.has(address) && !hasMarker(readBytes(address, size)),
  );
  if (added.length === 0) return;
  const stubs = added.map(({ address, size }) => {
    wrapperGuards.set(address, added[0].address);
    return { name: 'wasm-to-js', address, size, frame: frameRows(readBytes(address, size)) };
  });
  registerStubs(stubs, added[0].address);
}
