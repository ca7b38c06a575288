import type { TransformOptions } from '../../transform/options.js';
import type { Architecture } from '../map/types.js';
import type { FileSearch } from '../system/file-resolver.js';
import type { Adapter } from './adapter.js';
import type { Machine } from './shared/machine/machine.js';

/** What `redwarf debug` asks of an engine. */
export interface LaunchRequest {
  modulePath: string;
  /** The guest's arguments, without its name. */
  args: string[];
  /** Added to the guest's environment. It inherits the rest from the process, so that `set environment` reaches it. */
  env: Record<string, string>;
  /** Host folders that the guest may open, and the names that it knows them by. */
  dirs: { host: string; guest: string }[];
  /** Plain data, so that it can cross to another process. */
  options: Omit<TransformOptions, 'resolve'>;
  /** `fileResolver(search)` completes `options`. */
  search?: FileSearch;
  /** Set when it is not the host's. */
  arch?: Architecture;
  /** The `--listing` flag. */
  wantsListing?: boolean;
  /** The cache does not know the module. */
  isNew?: boolean;
  /** A front end would show progress as the program's output. */
  hidesProgress?: boolean;
  /** An empty folder that is removed when the debugger exits. */
  scratch: string;
}

/** A qemu-user binary and its options. */
export interface Emulator {
  arch: Architecture;
  program: string;
  args: string[];
  /** Where the program's loader and libraries are, as given with `-L`. */
  sysroot?: string;
}

/** The process to run under the debugger. The guest's arguments follow `args`. */
export interface Launch {
  program: string;
  args: string[];
  /** Added to the host's environment. */
  env?: Record<string, string>;
  /** Shell text, for a program that is not to have the debugger's streams. It may change between runs. */
  redirections?: string;
  /** The guest's code and DWARF are in `program` itself, so the debugger needs all of its symbols. */
  containsGuest?: boolean;
  /** `program` runs only our own code beside the guest, so nobody will ask which of its functions a frame is in. */
  isOurHost?: boolean;
  /** Each run reads the module anew. */
  rereadsModule?: boolean;
  /** Lets the relay start the process before `run`. */
  standby?: {
    /** In place of `args`. It then prints nothing and runs nothing of the guest until it has raised SIGTRAP. */
    args: string[];
    /** The files that it reads by then. */
    inputs: string[];
    /** A file that appears once someone waits for it. From then on it may show progress. */
    awaited: string;
  };
  /** The debugger is to see this imaginary machine, and nothing of the process. */
  machine?: Machine;
  /** For a program of another architecture. */
  emulator?: Emulator;
  /** More set-up commands for each debugger. They are not quoted, so they hold no text from a module or a user. */
  commands?: { gdb?: string[]; lldb?: string[] };
}

/** Throws an `InputError` for a module that the engine cannot run. */
export type Launcher = (request: LaunchRequest) => Promise<Launch>;

/** What an engine can do. */
export interface Engine {
  /** Runs a module for `redwarf debug`. */
  launcher(): Promise<{ launch: Launcher }>;
  /** Read what it compiled ahead of time, for `attach` and `map`. */
  adapters?(): Promise<{ adapters: Adapter[] }>;
  /** Why it cannot give a full session on this system, if so. As the default, it then gives way to `portable`. */
  obstacle?(): Promise<string | undefined>;
  /** Its launcher gives a `machine`, so it needs nothing of the system. */
  isPortable?: boolean;
  /** Its launcher takes `arch`, and runs code for another processor. */
  emulates?: boolean;
  /** Its launcher takes a `wasi:cli` component too. */
  runsComponents?: boolean;
}
