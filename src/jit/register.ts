import { sizeOfAll } from '../../writer/bytes.js';
import { isElf } from '../read/elf/codec.js';
import { InputError } from '../read/errors.js';
import { announceToPerf, type PerfFormat } from './announce-perf.js';
import { type JitInterface, withInterface } from './interface.js';
import {
  type Address,
  allocate,
  callAt,
  PAGE_SIZE,
  peek,
  readBytes,
  readWord,
  release,
  writeBytes,
  writeWord,
} from './native.js';

/** An image that debuggers can see. It stays registered until it is unregistered, whether or not this is kept. */
export interface RegisteredImage extends Disposable {
  /** Removes the image from debuggers and frees it. Later calls do nothing. */
  unregister(): void;
}

export interface RegisterOptions {
  /** Also tells `perf` about the code, which must be in place: with source lines in a jitdump, or names in a map. */
  perf?: PerfFormat;
}

/** @internal */
export const DESCRIPTOR = { action: 4, relevant: 8, first: 16 };
/** @internal The first four fields are GDB's. The image follows the entry, in the same pages. */
export const ENTRY = { next: 0, previous: 8, image: 16, imageSize: 24, guard: 32, guardBytes: 40, size: 64 };
/** @internal */
export const ACTION = { register: 1, unregister: 2 };
export const GUARD_SIZE = 8;

function notify(jit: JitInterface, action: number, entry: Address): void {
  writeBytes(jit.descriptor + DESCRIPTOR.action, Uint8Array.of(action));
  writeWord(jit.descriptor + DESCRIPTOR.relevant, entry);
  callAt(jit.notify);
}

/** The list is whole after each write, for a debugger that attaches at that moment. */
function link(jit: JitInterface, entry: Address): void {
  const next = readWord(jit.descriptor + DESCRIPTOR.first);
  writeWord(entry + ENTRY.next, next);
  if (next) writeWord(next + ENTRY.previous, entry);
  writeWord(jit.descriptor + DESCRIPTOR.first, entry);
  notify(jit, ACTION.register, entry);
}

function remove(jit: JitInterface, entry: Address): void {
  const first = jit.descriptor + DESCRIPTOR.first;
  const next = readWord(entry + ENTRY.next);
  const previous = readWord(first) === entry ? 0 : readWord(entry + ENTRY.previous);
  if (next) writeWord(next + ENTRY.previous, previous);
  writeWord(previous ? previous + ENTRY.next : first, next);
  notify(jit, ACTION.unregister, entry);
  release(entry, ENTRY.size + readWord(entry + ENTRY.imageSize));
}

function add(elf: Uint8Array[], guard: Address): Address {
  if (!isElf(elf[0])) throw new InputError('only an ELF image can be registered', 'artifact');
  return withInterface((jit) => {
    const size = sizeOfAll(elf);
    const entry = allocate(ENTRY.size + size);
    let end = entry + ENTRY.size;
    for (const part of elf) {
      writeBytes(end, part);
      end += part.length;
    }
    writeWord(entry + ENTRY.image, entry + ENTRY.size);
    writeWord(entry + ENTRY.imageSize, size);
    writeWord(entry + ENTRY.guard, guard);
    if (guard) writeBytes(entry + ENTRY.guardBytes, peek(guard, GUARD_SIZE) ?? new Uint8Array());
    link(jit, entry);
    return entry;
  });
}

/**
 * Shows an ELF image to GDB and LLDB through the JIT interface, now or whenever one attaches. The bytes are copied.
 * Any thread may call it. It needs Linux and the optional package `koffi`.
 */
export function registerImage(elf: Uint8Array, { perf }: RegisterOptions = {}): RegisteredImage {
  if (perf) announceToPerf(elf, perf);
  let entry = add([elf], 0);
  const unregister = (): void => {
    if (entry) withInterface((jit) => remove(jit, entry));
    entry = 0;
  };
  return { unregister, [Symbol.dispose]: unregister };
}

/**
 * Registers an image for code whose end nobody announces. It lasts while the 8 bytes at `guard` stay as they are;
 * after that, `sweepImages` on any thread removes it.
 * @internal
 */
export function registerGuardedImage(parts: Uint8Array[], guard: Address): void {
  add(parts, guard);
}

/** Another JIT's entries may be on the list, and have no guard. */
function guardOf(entry: Address): Address {
  const isOurs = entry % PAGE_SIZE === 0 && readWord(entry + ENTRY.image) === entry + ENTRY.size;
  return isOurs ? readWord(entry + ENTRY.guard) : 0;
}

/** @internal Removes the guarded images whose code is gone, and returns the guards of those that stay. */
export function sweepImages(): Set<Address> {
  return withInterface((jit) => {
    const kept = new Set<Address>();
    for (let entry = readWord(jit.descriptor + DESCRIPTOR.first); entry; ) {
      const next = readWord(entry + ENTRY.next);
      const guard = guardOf(entry);
      if (guard && peek(guard, GUARD_SIZE)?.equals(readBytes(entry + ENTRY.guardBytes, GUARD_SIZE))) kept.add(guard);
      else if (guard) remove(jit, entry);
      entry = next;
    }
    return kept;
  });
}
