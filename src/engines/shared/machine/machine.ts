// The imaginary machine that an instrumented module acts out, as its engine describes it to the server.
import type { ChildProcess } from 'node:child_process';
import type { Duplex } from 'node:stream';
import type { Program } from '../../../../transform/source/program.js';
import type { CodeOffset } from '../../../read/offsets.js';
import type { WasmModule } from '../../../read/wasm/module.js';
import type { NumberType } from '../shadows.js';

/** By code offset. */
export const PLACE = {
  none: 0,
  /** The debug information may change here. */
  mapped: 1,
  /** And the program can stop. */
  marker: 2,
} as const;

export interface FunctionLayout {
  registerCount: number;
  /** The register of each described local. A vector also takes the next. */
  locals: Map<number, number>;
  operands: { slot: number; type: NumberType; register: number; from: CodeOffset; to: CodeOffset }[];
}

/** It depends on the module alone, and not on how that is to be run. */
export interface Layout {
  /** Tells modules apart. */
  id: number;
  /** For each body. */
  functions: FunctionLayout[];
  places: Uint8Array;
  /** The most that a function uses. A stop saves them all. */
  registerCount: number;
  /** The program's globals that the debugger can reach. */
  globals: number[];
  /** The one of them that is C's stack pointer. */
  stackPointer?: number;
}

/** A processor that stock debuggers know, with pointers of the guest's size. */
export interface Processor {
  arch: 'i386' | 'x86_64';
  wordSize: number;
  /** The machine's own addresses start here, with the threads' stacks. Below lies linear memory. */
  stacks: number;
  code: number;
}

export const PROCESSORS = {
  32: { arch: 'i386', wordSize: 4, stacks: 0xc000_0000, code: 0xe000_0000 },
  64: { arch: 'x86_64', wordSize: 8, stacks: 0x7000_c000_0000, code: 0x7000_e000_0000 },
} as const satisfies Record<number, Processor>;

/** The addresses that each thread has, and each module's code. */
export const THREAD_SPACE = 0x80_0000;
export const MODULE_SPACE = 0x100_0000;

export interface MachineImage {
  /** Of the module's file. */
  name?: string;
  module: WasmModule;
  layout: Layout;
  processor: Processor;
  /** The address of code offset 0. A function's bytes have the addresses of its Wasm bytes. */
  code: number;
  /** The address in the outermost frame, which stands for the host. */
  host: number;
  /** The address of the first thread's globals. A thread's own are at its `bx` register. */
  globals: number;
  /** The DWARF that the image was made from. */
  program: Program;
  elf: Uint8Array;
}

export type Ending = { code: number } | { signal: NodeJS.Signals };

export interface Run {
  /** Starts the launch's program, with the user's arguments, streams, folder and environment. */
  spawn(): ChildProcess;
  /** Once for each instance, which the debugger shows as a thread until the link closes. */
  connect(link: Duplex): void;
}

export interface Running {
  ended: Promise<Ending>;
  kill(): void;
}

export interface Machine {
  /** They are looked up when an instance connects. The debugger is given those that are there when it starts. */
  images: MachineImage[];
  /** Is called for each `run`. */
  start(run: Run): Promise<Running>;
  /** The debugger opens at the first stop, as for a core dump. */
  isStarted?: boolean;
}
