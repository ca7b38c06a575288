import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import { createRequire } from 'node:module';
import type * as Koffi from 'koffi';
import { EnvironmentError } from '../system/errors.js';

/** An address in this process. User-space addresses fit a double. */
export type Address = number;

type Argument = number | string | Uint8Array | null;
type NativeFunction = (...args: Argument[]) => number;

export const PAGE_SIZE = 4096;
const PROT = { read: 1, write: 2, execute: 4 } as const;
const MAP = { private: 2, anonymous: 0x20, noReserve: 0x4000 } as const;
const RTLD_DEFAULT = 0;

const prototypes: Koffi.TypeObject[] = [];
let loaded: { koffi: typeof Koffi; self: Koffi.LibraryHandle } | undefined;

function load(): NonNullable<typeof loaded> {
  if (process.platform !== 'linux') {
    throw new EnvironmentError(
      `registering code with a debugger needs Linux, not ${process.platform}: use a Linux container or VM`,
    );
  }
  try {
    const koffi: typeof Koffi = createRequire(import.meta.url)('koffi');
    return { koffi, self: koffi.load(null) };
  } catch (cause) {
    const message = 'registering code with a debugger needs the optional package koffi: run "npm install koffi"';
    throw new EnvironmentError(message, { cause });
  }
}

export function ffi(): NonNullable<typeof loaded> {
  loaded ??= load();
  return loaded;
}

/** A function that the process exports, by its C prototype. It is bound at its first call. */
export function bind(prototype: string): NativeFunction {
  let bound: NativeFunction | undefined;
  return (...args) => {
    bound ??= ffi().self.func(prototype) as NativeFunction;
    return bound(...args);
  };
}

const mmap = bind('intptr_t mmap(intptr_t, size_t, int, int, int, int64_t)');
const munmap = bind('int munmap(intptr_t, size_t)');
const mprotect = bind('int mprotect(intptr_t, size_t, int)');
const dlsym = bind('intptr_t dlsym(intptr_t, const char *)');
const copyIn = bind('void memcpy(intptr_t, const void *, size_t)');
const copyOut = bind('void memcpy(void *, intptr_t, size_t)');

export function checked(result: number, what: string): number {
  if (result === -1) throw new EnvironmentError(`${what} failed with errno ${ffi().koffi.errno()}`);
  return result;
}

/** The address of the first exported symbol with that name, or 0. */
export function symbolAddress(name: string): Address {
  return dlsym(RTLD_DEFAULT, name);
}

/** Calls the code at `address` with integer arguments. */
export function callAt(address: Address, ...args: number[]): number {
  const { koffi } = ffi();
  prototypes[args.length] ??= koffi.proto('intptr_t', Array(args.length).fill('intptr_t'));
  return koffi.call(BigInt(address), prototypes[args.length], ...args);
}

/** Zeroed pages. Not `malloc`: its heap can lie below 4 GiB, where `redwarf debug` shows linear memory instead. */
export function allocate(size: number, preferred: Address = 0): Address {
  return checked(
    mmap(preferred, size, PROT.read | PROT.write, MAP.private | MAP.anonymous | MAP.noReserve, -1, 0),
    'mmap',
  );
}

/** Executable pages that hold `code`; `release(address, code.length)` frees them. */
export function allocateCode(code: Uint8Array): Address {
  const address = allocate(code.length);
  writeBytes(address, code);
  checked(mprotect(address, code.length, PROT.read | PROT.execute), 'mprotect');
  return address;
}

export function mapFile(fd: number, size: number, { executable = false } = {}): Address {
  return checked(mmap(0, size, PROT.read | (executable ? PROT.execute : 0), MAP.private, fd, 0), 'mmap');
}

export function release(address: Address, size: number): void {
  munmap(address, size);
}

export function readInto(bytes: Buffer, address: Address): Buffer {
  copyOut(bytes, address, bytes.length);
  return bytes;
}

export const readBytes = (address: Address, size: number): Buffer => readInto(Buffer.allocUnsafe(size), address);

export function writeBytes(address: Address, bytes: Uint8Array): void {
  copyIn(address, bytes, bytes.length);
}

export function readWord(address: Address): number {
  return Number(ffi().koffi.decode.int64(BigInt(address)));
}

export function writeWord(address: Address, value: number): void {
  ffi().koffi.encode(BigInt(address), 'int64_t', value);
}

/** The memory itself, not a copy: it must not be used once the pages are gone. */
export function view(address: Address, size: number): ArrayBuffer {
  return ffi().koffi.view(BigInt(address), size);
}

/** Reads memory that may have been unmapped. */
export function peek(address: Address, size: number): Buffer | undefined {
  const bytes = Buffer.alloc(size);
  const fd = openSync('/proc/self/mem', 'r');
  try {
    readSync(fd, bytes, 0, size, address);
    return bytes;
  } catch {
    return undefined;
  } finally {
    closeSync(fd);
  }
}

export interface Mapping {
  start: Address;
  end: Address;
  path: string;
}

export function mappings(): Mapping[] {
  const lines = readFileSync('/proc/self/maps', 'utf8').matchAll(/^(\w+)-(\w+)(?: \S+){4} *(.*)$/gm);
  return Array.from(lines, ([, start, end, path]) => ({ start: Number(`0x${start}`), end: Number(`0x${end}`), path }));
}

/** Whether a debugger is attached to a process. */
export function isTraced(pid: number = process.pid): boolean {
  return !/^TracerPid:\s*0$/m.test(readFileSync(`/proc/${pid}/status`, 'latin1'));
}
