// Results that are kept between runs. docs/performance.md says where, and how to switch that off.
// An entry is one file: a checksum, the size of the value's structure, that structure, and the value's typed arrays.
import { createHash, type Hash, randomUUID } from 'node:crypto';
import {
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { DefaultDeserializer, DefaultSerializer } from 'node:v8';
import { sizeOfAll } from '../../writer/bytes.js';
import { BUILD } from './build.js';

const SIZE_LIMIT = 2 ** 30;
/** What the smallest entry counts for, which bounds their number too. */
const LEAST_SIZE = 2 ** 20;
/** An entry, or the draft of one. The folder may be one that holds other files. */
const OWN_NAME = /^[0-9a-f]{64}\.redwarf(-[0-9a-f-]{36})?$/;
const WRITABLE_BY_OTHERS = 0o022;
const CHECKSUM_SIZE = 32;
const ALIGNMENT = 8;
const ARRAY_TYPES = [Uint8Array, Int32Array, Float64Array] as const;

const padding = (length: number): number => -length & (ALIGNMENT - 1);

/** Sets the arrays aside, as they may be too large to copy. */
class EntryWriter extends DefaultSerializer {
  readonly arrays: Uint8Array[] = [];

  _writeHostObject(array: ArrayBufferView): void {
    const { buffer, byteOffset, byteLength } = array;
    this.writeUint32(ARRAY_TYPES.findIndex((type) => array instanceof type));
    this.writeDouble(byteLength);
    this.arrays.push(new Uint8Array(buffer, byteOffset, byteLength), new Uint8Array(padding(byteLength)));
  }
}

class EntryReader extends DefaultDeserializer {
  constructor(
    structure: Buffer,
    private readonly file: ArrayBuffer,
    private next: number,
  ) {
    super(structure);
  }

  _readHostObject(): ArrayBufferView {
    const [type, size, start] = [ARRAY_TYPES[this.readUint32()], this.readDouble(), this.next];
    this.next += size + padding(size);
    return new type(this.file, start, size / type.BYTES_PER_ELEMENT);
  }
}

/** Whatever goes wrong with the cache costs only time. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** An entry holds code that we run, so a folder in which others can write is not used. */
function openFolder(): string | undefined {
  const { REDWARF_CACHE: chosen, XDG_CACHE_HOME: home = '' } = process.env;
  if (chosen === 'off' || chosen === '0' || !BUILD) return undefined;
  const folder = resolve(chosen || join(isAbsolute(home) ? home : join(homedir(), '.cache'), 'redwarf', 'results'));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { uid, mode } = statSync(folder);
  return uid === process.geteuid?.() && !(mode & WRITABLE_BY_OTHERS) ? folder : undefined;
}

export const hasCache = (): boolean => attempt(openFolder) !== undefined;

export const newHash = (): Hash => createHash('sha256');

/** Names a result of this build by all that it depends on: bytes, and values that JSON can hold. */
export function cacheKey(...parts: unknown[]): string {
  const hash = newHash().update(BUILD);
  for (const part of parts) {
    if (part instanceof Uint8Array) hash.update(`#${part.length}\n`).update(part);
    else hash.update(`${JSON.stringify(part)}\n`);
  }
  return hash.digest('hex');
}

const pathIn = (folder: string, key: string): string => join(folder, `${key}.redwarf`);

function checksum(key: string, pieces: Uint8Array[]): Buffer {
  return pieces.reduce((hash, piece) => hash.update(piece), newHash().update(key)).digest();
}

/** What `writeCache` was given for this key, if that is still there and whole. */
export function readCache<T>(key: string): T | undefined {
  return attempt(() => {
    const folder = openFolder();
    if (!folder) return undefined;
    const path = pathIn(folder, key);
    const file = readFileSync(path);
    if (!checksum(key, [file.subarray(CHECKSUM_SIZE)]).equals(file.subarray(0, CHECKSUM_SIZE))) return undefined;
    attempt(() => utimesSync(path, new Date(), new Date()));
    const start = CHECKSUM_SIZE + ALIGNMENT;
    const end = start + file.readDoubleLE(CHECKSUM_SIZE);
    const arrays = file.byteOffset + end + padding(end);
    const reader = new EntryReader(file.subarray(start, end), file.buffer, arrays);
    reader.readHeader();
    return reader.readValue();
  });
}

/** Removes what was used least recently, until `room` more bytes are within the limit. */
function makeRoom(folder: string, room: number): void {
  const files = readdirSync(folder).flatMap((name) => {
    const stats = OWN_NAME.test(name) && statSync(join(folder, name), { throwIfNoEntry: false });
    return stats ? [{ name, size: Math.max(stats.size, LEAST_SIZE), used: stats.mtimeMs }] : [];
  });
  for (const { name, size } of files.sort((a, b) => b.used - a.used)) {
    room += size;
    if (room > SIZE_LIMIT) rmSync(join(folder, name), { force: true });
  }
}

function writePieces(path: string, pieces: Uint8Array[]): void {
  const file = openSync(path, 'wx', 0o600);
  try {
    for (const piece of pieces) writeFileSync(file, piece);
  } finally {
    closeSync(file);
  }
}

/** `value` is plain data, whose typed arrays are of the `ARRAY_TYPES`. Other runs see all of it or nothing. */
export function writeCache(key: string, value: unknown): void {
  const folder = attempt(openFolder);
  if (!folder) return;
  const writer = new EntryWriter();
  writer.writeHeader();
  writer.writeValue(value);
  const structure = writer.releaseBuffer();
  const structureSize = new Uint8Array(Float64Array.of(structure.length).buffer);
  const pieces = [structureSize, structure, new Uint8Array(padding(structure.length)), ...writer.arrays];
  const size = CHECKSUM_SIZE + sizeOfAll(pieces);
  if (size > SIZE_LIMIT) return;
  const draft = `${pathIn(folder, key)}-${randomUUID()}`;
  attempt(() => {
    makeRoom(folder, Math.max(size, LEAST_SIZE));
    writePieces(draft, [checksum(key, pieces), ...pieces]);
    renameSync(draft, pathIn(folder, key));
  });
  attempt(() => rmSync(draft, { force: true }));
}

/** A session's folder has another name each time, of the same length. This puts the new one into a kept result. */
export function renameFolder(bytes: Uint8Array, old: string, name: string): Uint8Array {
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let at = old === name ? -1 : text.indexOf(old); at >= 0; at = text.indexOf(old, at + 1)) text.write(name, at);
  return bytes;
}
