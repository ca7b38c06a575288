// The stub's other half in a JavaScript host. It imports nothing of Node's, so that a page can load it.
import { EVENT, STATUS, STATUS_SIZE, TRAP_KINDS } from '../shared/machine/store.js';
import { ByteQueue, decodeRequest, REQUEST, REQUEST_SIZE, SPACE } from '../shared/machine/wire.js';
import { TRAP } from '../trap-kinds.js';
import { ADDED } from './names.js';

/** One instance's way to the server. */
export interface Link {
  send(bytes: Uint8Array): void;
  /** Waits for more bytes. Gives nothing once there is no debugger. */
  receive(): Uint8Array | undefined;
  /** If it can tell cheaply: whether the server has sent anything since the last `receive`. */
  hasNews?(): boolean;
}

/** V8's, JavaScriptCore's and SpiderMonkey's words. The first match counts. */
const MESSAGES: [RegExp, string][] = [
  [/unreachable/i, TRAP.unreachable],
  [/(divide|division|remainder) by zero/i, TRAP.divisionByZero],
  [/result unrepresentable|integer overflow/i, TRAP.overflow],
  [/float unrepresentable|trunc operation|invalid conversion/i, TRAP.conversion],
  [/unaligned/i, TRAP.unaligned],
  [/memory access/i, TRAP.memory],
  [/null function or/i, TRAP.nullOrMismatchedCall],
  [/null (function|table entry)|call to null/i, TRAP.nullCall],
  [/signature/i, TRAP.mismatchedCall],
  [/table|bounds call_indirect/i, TRAP.table],
  [/segment/i, TRAP.segment],
  [/null (pointer|reference)/i, TRAP.nullReference],
  [/cast/i, TRAP.cast],
  [/array/i, TRAP.array],
];

function trapKind(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if (/^(Maximum call stack|too much recursion)/.test(error.message)) return TRAP.engineStack;
  if (!(error instanceof WebAssembly.RuntimeError)) return undefined;
  return MESSAGES.find(([pattern]) => pattern.test(error.message))?.[1] ?? TRAP.other;
}

/** A trap passes through every guard on the stack, and stops only at the innermost. */
const shownTraps = new WeakSet<object>();

type Exports = Record<'call' | 'poll' | 'trap' | 'unwind', (value?: number) => void> &
  Record<'top' | 'fuel' | 'floor', WebAssembly.Global>;

export class Agent {
  /** The instance imports these from `redwarf`. */
  readonly imports: WebAssembly.ModuleImports;
  private exports!: Exports;
  private readonly spaces: WebAssembly.Memory[] = [];
  private readonly received = new ByteQueue();
  private isConnected = true;
  private stops = 0;
  /** The stub has shown a trap of its own, and is about to run `unreachable`. */
  private hasShownTrap = false;

  /** A module whose store is a `companion` needs `companionModule()`, compiled. */
  constructor(
    private readonly link: Link,
    companion?: WebAssembly.Module,
  ) {
    const exports = companion ? new WebAssembly.Instance(companion).exports : {};
    this.spaces[SPACE.store] = exports[ADDED.store] as WebAssembly.Memory;
    this.imports = {
      ...exports,
      serve: () => this.serve(),
      isWanted: () => Number(this.isWanted()),
      protectedCall: () => this.protectedCall(),
    };
  }

  /** Runs the start function, which was held back. */
  adopt({ exports }: WebAssembly.Instance, runsStart: boolean = true): void {
    const names = ['call', 'poll', 'trap', 'unwind', 'top', 'fuel', 'floor'] as const;
    this.exports = Object.fromEntries(names.map((name) => [name, exports[ADDED[name]]])) as Exports;
    this.spaces[SPACE.memory] = exports[ADDED.memory] as WebAssembly.Memory;
    this.spaces[SPACE.store] ??= exports[ADDED.store] as WebAssembly.Memory;
    if (runsStart && exports[ADDED.start]) this.guard(exports[ADDED.start] as () => void)();
  }

  /** Wraps an export: a trap stops the debugger with the frames still there, and anything thrown then removes them. */
  guard<Args extends unknown[], Result>(exported: (...args: Args) => Result): (...args: Args) => Result {
    return (...args) => {
      const top = this.exports.top.value;
      const { stops } = this;
      try {
        const result = exported(...args);
        // The debugger may be waiting for this return.
        if (this.stops !== stops) this.poll();
        return result;
      } catch (error) {
        // None of this instance's functions was running.
        if (this.exports.top.value === top) throw error;
        const kind = trapKind(error);
        if (kind && !shownTraps.has(error as Error) && !this.hasShownTrap) this.exports.trap(TRAP_KINDS.indexOf(kind));
        if (kind) shownTraps.add(error as Error);
        this.hasShownTrap = false;
        this.exports.unwind(top);
        throw error;
      }
    };
  }

  /** Lets the debugger in while the program waits in an import, or while none of its code runs. */
  poll(): void {
    this.exports.poll();
  }

  /** Has the program poll at its next call, return or round of a loop. */
  hurry(): void {
    this.exports.fuel.value = this.exports.floor.value = -1;
  }

  /** Makes the debugger's call. Whatever that throws, the program stays where it was stopped. */
  private protectedCall(): number {
    const top = this.exports.top.value;
    try {
      this.exports.call();
      return -1;
    } catch (error) {
      this.exports.unwind(top);
      return TRAP_KINDS.indexOf(trapKind(error) ?? TRAP.other);
    }
  }

  private isWanted(): boolean {
    return this.isConnected && (this.stops === 0 || this.received.length > 0 || (this.link.hasNews?.() ?? true));
  }

  private take(count: number): Uint8Array | undefined {
    while (this.isConnected && this.received.length < count) {
      const chunk = this.link.receive();
      if (chunk) this.received.push(chunk);
      else this.isConnected = false;
    }
    return this.isConnected ? this.received.take(count) : undefined;
  }

  private serve(): void {
    const bytesAt = (space: number, address: number, length: number): Uint8Array =>
      new Uint8Array(this.spaces[space].buffer, address, length);
    const status = bytesAt(SPACE.store, 0, STATUS_SIZE).slice();
    this.hasShownTrap = status[STATUS.event] === EVENT.trap;
    this.stops++;
    if (this.isConnected) this.link.send(status);
    for (let bytes = this.take(REQUEST_SIZE); bytes; bytes = this.take(REQUEST_SIZE)) {
      const { op, space, address, length } = decodeRequest(bytes);
      if (op === REQUEST.resume) return;
      if (op === REQUEST.read) this.link.send(bytesAt(space, address, length).slice());
      else if (op === REQUEST.write) bytesAt(space, address, length).set(this.take(length) ?? []);
    }
  }
}
