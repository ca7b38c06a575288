// Acts the stub of a program that has died, which stays at one stop for ever.
import { Duplex } from 'node:stream';
import { ByteWriter } from '../../../../../writer/bytes.js';
import { type DumpedMemory, readDumpedMemory } from '../../../../read/wasm/core-dump.js';
import type { Layout } from '../../../shared/machine/machine.js';
import { EVENT, GLOBALS, PAGE, STATUS, STATUS_SIZE, stackStart } from '../../../shared/machine/store.js';
import { ByteQueue, decodeRequest, REQUEST, REQUEST_SIZE, SPACE } from '../../../shared/machine/wire.js';

export interface Remains {
  /** The program's own part of linear memory. */
  memory: DumpedMemory;
  /** By the module's indices. */
  globals: (bigint | undefined)[];
  /** The store's stack, whose last record is a stop's. */
  records: Uint8Array;
}

function storeOf({ id, globals: indices }: Layout, { memory, globals, records }: Remains): DumpedMemory {
  const start = stackStart(indices.length);
  const status = Buffer.alloc(STATUS_SIZE);
  status.writeUInt32LE(id, STATUS.id);
  status.writeUInt32LE(EVENT.waiting, STATUS.event);
  status.writeUInt32LE(start + records.length, STATUS.top);
  status.writeUInt32LE(memory.size / PAGE, STATUS.memoryPages);
  const copies = new ByteWriter();
  for (const index of indices) copies.u64(globals[index] ?? 0).align(GLOBALS.size);
  const segments = [
    { address: 0, bytes: status },
    { address: GLOBALS.start, bytes: copies.view() },
    { address: start, bytes: records },
  ];
  return { size: Infinity, segments };
}

export function deadLink(layout: Layout, remains: Remains): Duplex {
  const spaces = { [SPACE.memory]: remains.memory, [SPACE.store]: storeOf(layout, remains) };
  const received = new ByteQueue();
  const answer = (space: number, address: number, length: number): void => {
    const bytes = Buffer.alloc(length);
    readDumpedMemory(spaces[space as keyof typeof spaces], address, bytes);
    link.push(bytes);
  };
  const link = new Duplex({
    read() {},
    // The server neither writes to a dump nor resumes it.
    write(bytes, _encoding, done) {
      for (received.push(bytes); received.length >= REQUEST_SIZE; ) {
        const { op, space, address, length } = decodeRequest(received.take(REQUEST_SIZE));
        if (op === REQUEST.read) answer(space, address, length);
      }
      done();
    },
  });
  answer(SPACE.store, 0, STATUS_SIZE);
  return link;
}
