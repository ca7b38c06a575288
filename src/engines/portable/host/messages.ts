import type { MessagePort } from 'node:worker_threads';
import type { LaunchRequest } from '../../engine.js';
import type { Ending } from '../../shared/machine/machine.js';
import type { WasiProcess } from '../../shared/wasi/wasi.js';
import type { FileTable } from './files.js';

/** What the launcher tells the host process. All but `env` and `dirs` are paths. */
export interface HostRequest extends Pick<LaunchRequest, 'modulePath' | 'env' | 'dirs'> {
  original: string;
  instrumented: string;
  companion?: string;
  /** The server's. Each thread has a connection. */
  socket: string;
  /** Where the host leaves the program's `Ending`. */
  ending: string;
}

/** What the threads of a program have in common. The first makes it. */
export interface Program {
  compiled: WebAssembly.Module;
  memories: WebAssembly.Memory[];
  lastThreadId: Int32Array;
  files: FileTable;
  wasi: WasiProcess;
}

export interface Spawned {
  program: Program;
  id: number;
  argument: number;
}

export interface ThreadData {
  request: HostRequest;
  args: string[];
  spawned?: Spawned;
  /** For what the thread says, and for the answers. */
  port: MessagePort;
  /** It has the server's bytes, and `null` once that has gone. */
  fromServer: MessagePort;
  /** See `SIGNAL`. */
  signals: Int32Array;
}

/** Counters that the main thread raises: for anything worth waking up for, for bytes from the server, and for input. */
export const SIGNAL = { any: 0, server: 1, input: 2 } as const;

export type Message =
  | { toServer: Uint8Array }
  | { spawn: Spawned }
  | { end: Ending }
  /** Asks for an `Input`. Up to `take` bytes are taken, and `expect` more are read if none is there. */
  | { input: number; take: number; expect: number };

export interface Input {
  taken: Uint8Array;
  left: number;
  hasEnded: boolean;
  error?: string;
}
