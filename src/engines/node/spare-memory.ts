// A large module is in memory in many forms, and the collector would free each of them only after the next is made.
import { joined, sizeOfAll } from '../../../writer/bytes.js';
import { bind, ffi, PAGE_SIZE, symbolAddress } from '../../jit/native.js';
import type { WasmModule } from '../../read/wasm/module.js';

const LARGE_CODE = 2 ** 22;
const MADV_DONTNEED = 4;
/** V8 starts a collection once this much has been asked for outside its heap. */
const PRESSURE = 2 ** 27;

const mallocTrim = bind('int malloc_trim(size_t)');
const madvise = bind('int madvise(intptr_t, size_t, int)');

export const isLarge = (module: WasmModule): boolean => module.code.length > LARGE_CODE;

/** Gives back the whole pages among bytes that nobody will read again. */
export function discard(bytes: Uint8Array): void {
  if (bytes.length < 2 * PAGE_SIZE) return;
  const start = Number(ffi().koffi.address(bytes));
  const [first, end] = [Math.ceil(start / PAGE_SIZE), Math.floor((start + bytes.length) / PAGE_SIZE)];
  madvise(first * PAGE_SIZE, (end - first) * PAGE_SIZE, MADV_DONTNEED);
}

/** Lends `use` the parts in one piece. `holder` has one of them, which lives on in that piece alone. */
export function whileJoined<T>(
  parts: Uint8Array[],
  holder: { bytes: Uint8Array },
  use: (bytes: Uint8Array<ArrayBuffer>) => T,
): T {
  const bytes = joined(parts);
  const start = sizeOfAll(parts.slice(0, parts.indexOf(holder.bytes)));
  const end = start + holder.bytes.length;
  discard(holder.bytes);
  holder.bytes = bytes.subarray(start, end);
  const result = use(bytes);
  discard(bytes.subarray(0, start));
  discard(bytes.subarray(end));
  return result;
}

/** glibc keeps for each of V8's compiler threads what that one has freed. */
export function trimHeaps(): void {
  if (symbolAddress('malloc_trim')) mallocTrim(0);
}

/** The buffer is never touched, so it takes no memory. A flag for `gc` would change the application's process. */
export function askForCollection(): void {
  new ArrayBuffer(PRESSURE);
}
