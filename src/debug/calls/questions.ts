// Answers the debuggers' scripts, which ask through `debugger/redwarf_session.py`.
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { createServer } from 'node:net';
import { CallSite, LoadedGuest, readHost, type StoppedThread } from './call-site.js';
import type { Guest } from './guest.js';
import type { Guests } from './guests.js';
import { callableNames, dataSymbols } from './names.js';
import { Refusal } from './refusal.js';
import { describingFunction } from './signatures.js';

/** An address in a guest's code, which tells the guest. */
interface Place {
  tid: number;
  pc: number;
}

/** A function by its entry, a pointer to it, or the guest address of an object and the symbol of a virtual method. */
type Callee = { address: number } | { slot: number } | { object: number; method: string };

function calleeOf(site: CallSite, callee: Callee): number {
  if ('slot' in callee) return site.functionInSlot(callee.slot);
  const index =
    'address' in callee
      ? site.loaded.functionAt(callee.address)
      : site.virtualFunction(callee.object, site.guest.virtualSlot(callee.method) as number);
  if (index === undefined) throw new Refusal('it is not in the module that the thread is stopped in');
  return index;
}

function answers(guests: Guests) {
  const named = new Set<Guest>();
  const loadedAt = ({ tid, pc }: Place): LoadedGuest => {
    const loaded = LoadedGuest.at(guests, tid, pc);
    if (!loaded) throw new Refusal('only the Node engine and wasm2c tell where the functions in the table are');
    return loaded;
  };
  // The module may have been built again since the session started.
  const guestAt = ({ tid, pc }: Place): Guest | undefined => LoadedGuest.at(guests, tid, pc)?.guest ?? guests.subject;
  return {
    /** Those of the modules that have come since the last time. */
    names() {
      const added = guests.all.filter((guest) => !named.has(guest));
      for (const guest of added) named.add(guest);
      return added.flatMap((guest) => guest.remembered('callable names', callableNames));
    },
    symbols: (place: Place) => guestAt(place)?.remembered('data symbols', dataSymbols) ?? [],
    /** The value of a pointer to the function that starts at `pc`. */
    slot(place: Place) {
      const loaded = loadedAt(place);
      return loaded.guest.slotOf(loaded.functionAt(place.pc) ?? -1) ?? null;
    },
    entry({ slot, ...place }: Place & { slot: number }) {
      const loaded = loadedAt(place);
      return loaded.entryOf(loaded.guest.table.get(slot)) ?? null;
    },
    isVirtual: ({ method, ...place }: Place & { method: string }) => guestAt(place)?.virtualSlot(method) !== undefined,
    /** All that LLDB's script needs to write a call as an expression. */
    call({ thread, callee }: { thread: StoppedThread; callee: Callee }) {
      const site = new CallSite(guests, thread);
      const index = calleeOf(site, callee);
      const { bytes, ...layout } = site.block(index);
      const { gate, base, stackPointer = null, freeStack } = site;
      const described = site.loaded.entryOf(describingFunction(site.guest, index));
      const isTyped = site.guest.isDescribed(describingFunction(site.guest, index));
      const stackTop = readHost(thread.tid, stackPointer ?? 0, site.guest.pointerSize).toString('hex');
      return {
        ...layout,
        block: bytes.toString('hex'),
        gate,
        base,
        stackPointer,
        stackTop,
        freeStack,
        described,
        isTyped,
      };
    },
  };
}

/** Listens on a Unix socket in a private folder. A request is a line of JSON, and so is its answer. */
export async function serveQuestions(guests: Guests, folder: string): Promise<{ socket: string; close: () => void }> {
  // A socket's path has at most 107 bytes.
  const descriptor = openSync(folder, 'r');
  const socket = `/proc/${process.pid}/fd/${descriptor}/questions`;
  const answerTo = answers(guests) as Record<string, (details: unknown) => unknown>;
  const reply = (request: string): object => {
    try {
      const { question, ...details } = JSON.parse(request);
      return { answer: answerTo[question](details) };
    } catch (error) {
      return { refusal: (error as Error).message };
    }
  };
  const server = createServer((client) => {
    let request = '';
    client.setEncoding('utf8').on('error', () => {});
    client.on('data', (text) => {
      request += text;
      if (request.endsWith('\n')) client.end(JSON.stringify(reply(request)));
    });
  });
  await once(server.listen(socket), 'listening');
  const close = (): void => {
    server.close();
    closeSync(descriptor);
  };
  return { socket, close };
}
