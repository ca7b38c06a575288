// The server's end of `wasi-channel.ts`.
import { closeSync, mkdirSync, openSync, readdirSync, readSync, rmSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { ifKilled } from '../../../system/if-killed.js';
import { encodeRequest, REQUEST_SIZE } from '../../shared/machine/wire.js';
import { FAREWELL } from '../rewrite/stream-channel.js';
import { ENDING, SESSION_FOLDER } from '../rewrite/wasi-channel.js';

/** A folder that a virtual machine shares sends no events. */
const LOOK_EVERY_MS = 100;
const CHUNK_SIZE = 0x10000;

/** A guest would wait for ever. */
const DISMISS_GUESTS = `for file in "$1"/*${ENDING.toGuest}; do
  printf '\\${FAREWELL.toString(8)}%${REQUEST_SIZE - 1}s' '' >> "$file"; done; rm -rf -- "$1"`;

class FileLink extends Duplex {
  private readonly fromGuest: number;
  private readonly toGuest: number;

  constructor(stem: string) {
    super({ allowHalfOpen: false });
    this.fromGuest = openSync(stem + ENDING.fromGuest, 'r');
    this.toGuest = openSync(stem + ENDING.toGuest, 'a');
    this.once('finish', () => this.destroy());
  }

  look(): void {
    while (!this.destroyed) {
      const chunk = Buffer.allocUnsafe(CHUNK_SIZE);
      const length = readSync(this.fromGuest, chunk);
      if (length === 0) return;
      this.push(Buffer.from(chunk.subarray(0, length)));
    }
  }

  override _read(): void {}

  override _write(bytes: Buffer, _encoding: string, done: () => void): void {
    writeFileSync(this.toGuest, bytes);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    writeFileSync(this.toGuest, encodeRequest({ op: FAREWELL }));
    closeSync(this.fromGuest);
    closeSync(this.toGuest);
    done(error);
  }
}

/** Gives each instance that shows up in `folder` to `connect`, until the function that it returns is called. */
export function listenInFolder(folder: string, connect: (link: Duplex) => void): () => void {
  const session = join(folder, SESSION_FOLDER);
  mkdirSync(session, { mode: 0o700 });
  const callOff = ifKilled(DISMISS_GUESTS, session);
  const links = new Map<string, FileLink>();
  const look = (): void => {
    for (const name of readdirSync(session)) {
      if (!name.endsWith(ENDING.fromGuest) || links.has(name)) continue;
      const link = new FileLink(join(session, name.slice(0, -ENDING.fromGuest.length)));
      links.set(name, link);
      connect(link);
    }
    for (const link of links.values()) link.look();
  };
  const watcher = watch(session, (_event, name) => name?.endsWith(ENDING.toGuest) || look());
  const timer = setInterval(look, LOOK_EVERY_MS);
  return () => {
    watcher.close();
    clearInterval(timer);
    for (const link of links.values()) link.destroy();
    rmSync(session, { recursive: true, force: true });
    callOff();
  };
}
