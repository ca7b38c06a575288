// LLDB hears of new code only at its own breakpoints: one in the loader, and one in the first JIT interface that it
// finds. So the thread that tells of the children's code (see `ptrace/jit-mirror.ts`) has to appear at those.
import { JIT_SYMBOL } from '../../jit/library.js';
import { fromHex, OK, toHex } from '../relay/packets.js';

/** A stop of the messenger, during which `bytes` seem to lie at `address`. */
export interface Visit {
  pc: number;
  address: number;
  bytes: Buffer;
}

/** `r_state` in <link.h>. */
const LOADER_STATE = { consistent: 0, adding: 1 };
/** LLDB stops offering to look symbols up once it has found the last that was asked for. */
const NO_SYMBOL = '__redwarf_no_such_symbol';
const QUESTIONS = [JIT_SYMBOL.notify, JIT_SYMBOL.descriptor, NO_SYMBOL];

/** The two calls with which a loader adds libraries. */
export const loaderVisits = (hook: number, stateAt: number): Visit[] =>
  [LOADER_STATE.adding, LOADER_STATE.consistent].map((state) => ({
    pc: hook,
    address: stateAt,
    bytes: Buffer.of(state),
  }));

/** `bytes` were read at `address`. */
export function overlay(bytes: Buffer, address: number, visit: Visit): Buffer {
  const offset = visit.address - address;
  if (offset > -visit.bytes.length && offset < bytes.length)
    visit.bytes.copy(bytes, Math.max(0, offset), Math.max(0, -offset));
  return bytes;
}

/** Where LLDB has found the JIT interface. It offers to look symbols up whenever it has loaded modules. */
export class KnownInterface {
  private readonly addresses = new Map<string, number>();

  get notify(): number | undefined {
    return this.addresses.get(JIT_SYMBOL.notify);
  }

  get descriptor(): number | undefined {
    return this.addresses.get(JIT_SYMBOL.descriptor);
  }

  /** Takes a `qSymbol` packet, and gives the next question. */
  answer(packet: string): string {
    const [, address, name] = packet.split(':');
    if (address) this.addresses.set(fromHex(name), Number.parseInt(address, 16));
    const next = QUESTIONS.slice(QUESTIONS.indexOf(fromHex(name)) + 1).find((it) => !this.addresses.has(it));
    return next ? `qSymbol:${toHex(next)}` : OK;
  }
}
