// What an engine tells `redwarf debug` of a compiled module, so that the debugger can call its functions.
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { OffsetMap } from '../../map/types.js';
import type { FileSearch } from '../../system/file-resolver.js';

/** `ready` is the offset from which the function's frame holds its instance. */
export type NativeFunction = [index: number, address: number, size: number, ready: number];

export interface CallRecord extends Pick<OffsetMap, 'context' | 'memories' | 'globals'> {
  /** `liftoff` is V8's. `c` is the host's own, with the instance as the first argument. */
  convention: 'liftoff' | 'c';
  /** Whether addresses count from where the program's file is loaded. */
  isRelative: boolean;
  gate: number;
  functions: NativeFunction[];
}

/** A record as it is stored. */
export interface FiledRecord extends CallRecord {
  /** The name of the module's copy in the same folder. Its own file may be rebuilt while it runs. */
  copy: string;
  search?: FileSearch;
}

/** Where the records go, and how the module's debug files were found. */
export interface CallLink {
  scratch: string;
  search?: FileSearch;
}

export const recordsFolder = (scratch: string): string => join(scratch, 'calls');
export const copyName = (bytes: Uint8Array): string => `${bytes.length}-${crc32(bytes)}.wasm`;

/** Another process may be reading the folder. */
function writeWhole(path: string, data: Uint8Array | string): void {
  const draft = `${path}.${Math.random()}`;
  writeFileSync(draft, data);
  renameSync(draft, path);
}

export function fileRecord({ scratch, search }: CallLink, bytes: Uint8Array, record: CallRecord): void {
  // An application's process may outlive the session.
  if (!existsSync(scratch)) return;
  const [folder, copy] = [recordsFolder(scratch), copyName(bytes)];
  mkdirSync(folder, { recursive: true });
  if (!existsSync(join(folder, copy))) writeWhole(join(folder, copy), bytes);
  writeWhole(join(folder, `${record.gate}.json`), JSON.stringify({ ...record, copy, search }));
}
