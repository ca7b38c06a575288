// The store: the bytes outside the program's sight that the stub in a module shares with the server. docs/portable.md
// describes the method. All numbers are little-endian.
import { TRAP } from '../../trap-kinds.js';

/** What the stub writes at a stop. `result` has 16 bytes, `memoryPages` and `address` have 8, and the others 4. */
export const STATUS = {
  id: 0,
  event: 4,
  top: 8,
  trap: 12,
  memoryPages: 16,
  result: 32,
  address: 24,
  returner: 48,
} as const;
export const STATUS_SIZE = 64;

export const EVENT = {
  /** At a marker: for a breakpoint, a step, a watchpoint or a poll. The server works out which. */
  marker: 0,
  /** A poll while the program waits, or while none of its code runs. */
  waiting: 1,
  trap: 2,
  /** A function that the debugger called has returned. */
  returned: 3,
  /** Or has trapped, and the host has undone the call. */
  failed: 4,
} as const;

export const OVERFLOW = "redwarf's own stack is exhausted";
export const SWITCHED_STACKS = 'the host switched stacks, which the portable mode cannot follow';
/** By `STATUS.trap`. */
export const TRAP_KINDS: readonly string[] = [...Object.values(TRAP), OVERFLOW, SWITCHED_STACKS];

/** What the server writes before the program goes on. The stub resets it first, so that without a server it just runs. */
export const CONTROL = {
  /** 8 bytes: bit `number % 64` is set for each function that may have to stop. */
  mask: 64,
  /** How many calls and rounds of loops lie between two polls. */
  fuel: 72,
  mode: 76,
  /** A step goes on while the PC is in this range of this function. */
  stepFunction: 80,
  stepFrom: 84,
  stepTo: 88,
  watchCount: 92,
  /** The number of a function to call with `ARGUMENTS`, and its type's index. */
  callee: 96,
  calleeType: 100,
} as const;
export const CONTROL_END = 104;
export const MODE = { steps: 1, watches: 2 } as const;
export const MOST_FUEL = 2 ** 31 - 1;

/** Each watched word of linear memory has three of 8 bytes: its address, the bits that count, and their value. */
export const WATCHES = { start: 0x100, size: 24, most: 256 } as const;
export const ARGUMENTS = { start: 0x2000, most: 512 } as const;
/** 4096 bytes for the channel. */
export const SCRATCH = 0x3000;
/** Bytes that are set where a function, and a place in it, may have a breakpoint. Collisions only cost time. */
export const ARMED = { start: 0x4000, size: 0x4000 } as const;
export const BREAKPOINTS = { start: 0x8000, size: 0x8000, stride: 2477 } as const;
/** A copy of each global of `Layout.globals`, during a stop. */
export const GLOBALS = { start: 0x10000, size: 16 } as const;

export const WORD = 8;
export const PAGE = 0x10000;
/** Of the whole store. The stack has all that the globals leave. */
export const STORE_PAGES = 96;

export const stackStart = (globalCount: number): number => GLOBALS.start + GLOBALS.size * globalCount;

/**
 * The stack has a record for each call: the caller's PC and frame in 4 bytes each, then what was in the registers that
 * the callee uses. A frame is the function's number, from 1, above its count of registers. A stop is function 0.
 */
export const COUNT_BITS = 12;
export const recordSize = (registers: number): number => WORD * (1 + registers);

/** The added globals, in their order. The registers follow. */
export const STATE = {
  /** The offset in the current body. During a call it is that of the call's last byte. */
  pc: 'i32',
  frame: 'i32',
  /** Where the stack ends in the store. It grows upwards. */
  top: 'i32',
  limit: 'i32',
  /** A call takes the short way in while the stack ends below the first, and out if its record is not below the second. */
  gate: 'i32',
  floor: 'i32',
  /** Whether the current function's markers are to look for a reason to stop. */
  armed: 'i32',
  fuel: 'i32',
  /** The bits of the last result, and the frame that it came from. */
  result: 'i64',
  resultHigh: 'i64',
  returner: 'i32',
  mask: 'i64',
  mode: 'i32',
  /** Where a store at the tail of linear memory starts. */
  base: 'i32',
} as const;
