import { appendFileSync, closeSync, mkdirSync, mkdtempSync, openSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { mapFile, PAGE_SIZE, peek } from './native.js';
import { JitdumpWriter } from './perf/jitdump.js';
import { perfMap } from './perf/map.js';

export type PerfFormat = 'jitdump' | 'map';

let dump: { path: string; writer: JitdumpWriter } | undefined;

/** perf fixes the file's name, so each thread has a folder. They go where other runtimes put theirs. */
function startDump(): NonNullable<typeof dump> {
  const parent = process.env.JITDUMPDIR || join(homedir(), '.debug', 'jit');
  mkdirSync(parent, { recursive: true });
  const path = join(mkdtempSync(join(parent, 'redwarf-')), `jit-${process.pid}.dump`);
  const fd = openSync(path, 'wx+');
  // An executable mapping is how `perf record` learns of the file.
  mapFile(fd, PAGE_SIZE, { executable: true });
  closeSync(fd);
  return { path, writer: new JitdumpWriter() };
}

/** Tells `perf` about an image's code, which is in this process's memory. */
export function announceToPerf(elf: Uint8Array, format: PerfFormat): void {
  if (format === 'map') appendFileSync(`/tmp/perf-${process.pid}.map`, perfMap(elf));
  else if (format === 'jitdump') {
    dump ??= startDump();
    const readCode = (address: number, size: number): Uint8Array => peek(address, size) ?? new Uint8Array();
    appendFileSync(dump.path, dump.writer.add(elf, { pid: process.pid, timestamp: process.hrtime.bigint(), readCode }));
  } else throw new TypeError(`the format for perf is "jitdump" or "map", not "${format}"`);
}
