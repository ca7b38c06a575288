import { type Address, allocate, isTraced, release } from '../native.js';
import { registerImage } from '../register.js';

/** The process that runs a session's code. */
export interface Host {
  register(elf: Uint8Array): { unregister(): void };
  isDebugged(): boolean;
  /** Memory that never runs, if there is room. */
  reserve(size: number): Address | undefined;
  release(address: Address, size: number): void;
}

export const thisProcess: Host = { register: registerImage, isDebugged: isTraced, reserve: allocate, release };
