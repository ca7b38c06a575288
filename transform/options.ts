import type { Entry } from '../src/read/dwarf/entry.js';
import type { HostAddress } from '../src/read/offsets.js';
import type { Resolver } from '../src/read/resolver.js';
import type { LossReason } from './report.js';

export type { Resolver };

/** WebAssembly text that stands as the source of functions without debug information. */
export interface Listing {
  /** Where the debugger will find the text. The caller saves it there. */
  path: string;
  text: string;
  /** The file offsets of the bodies that the text defines, in its order. By default, all of one module's. */
  bodies?: number[];
}

export interface TransformOptions {
  /** The index of the core module within a component, where the map does not give it. */
  module?: number;
  /** Supplies debug information that lives outside the module. The library does no I/O itself. */
  resolve?: Resolver;
  /** Rewrites source paths: pairs of an old prefix and its replacement. The first match wins. */
  prefixMap?: [from: string, to: string][];
  /** From `createListing`, or the text from which the module was assembled. */
  listing?: Listing;
  /** Fails with an `InputError` where anything would be lost. */
  strict?: boolean;
  /**
   * The pointer form, `host` by default. Only `redwarf debug` can serve the others. With `guestByRecord`, the map gives
   * the address of a `memoryRecord` as the memory's base.
   * @internal
   */
  addresses?: 'host' | 'guest' | 'guestByRecord' | 'assignable' | 'flat' | 'flatForLldb' | 'flatForLldb32';
  /**
   * With `guest` addresses: other modules have memories of their own, so a global is readable only from its module's code.
   * @internal
   */
  hasNeighbours?: boolean;
  /**
   * With `guest` addresses: the host address of a record from which the relay finds this module's memory in any frame.
   * @internal
   */
  memoryRecord?: HostAddress;
  /**
   * Writes each static's address in linear memory as an address that moves, counted from here, for a later link.
   * @internal
   */
  staticsAt?: HostAddress;
  /**
   * Asked at each translation: which names other modules in the process may use too, if there are such modules.
   * @internal
   */
  sharedNames?: () => ((name: string) => boolean) | undefined;
  /**
   * Hears which step is under way, and how much of it is done where that is known. The last call has a fraction of 1.
   * @internal
   */
  onProgress?: (step: string, fraction?: number) => void;
  /**
   * Hears each decision about a variable: its native expression over a range of addresses, or why it has none.
   * @internal
   */
  onLocation?: (variable: Entry, from: HostAddress, to: HostAddress, result: Uint8Array | LossReason) => void;
}
