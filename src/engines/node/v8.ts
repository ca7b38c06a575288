import {
  type Address,
  allocate,
  allocateCode,
  bind,
  readInto,
  readWord,
  release,
  view,
  writeWord,
} from '../../jit/native.js';
import { EnvironmentError } from '../../system/errors.js';
import { ARCH, routine } from './processor.js';

/** A piece of Wasm machine code that V8 announced. */
export interface CodeObject {
  address: Address;
  size: number;
  /** Pairs of a native offset and an offset in the function's body, for calls, traps and stack checks. */
  positions: ArrayLike<number>;
}

let room = Buffer.alloc(0);

/** A copy of the machine code, until the next call. */
export function codeOf({ address, size }: CodeObject): Buffer {
  if (room.length < size) room = Buffer.allocUnsafeSlow(2 * size);
  return readInto(room.subarray(0, size), address);
}

export const currentIsolate = bind('intptr_t _ZN2v87Isolate10GetCurrentEv()');
const setEventHandler = bind(
  'void _ZN2v87Isolate22SetJitCodeEventHandlerENS_19JitCodeEventOptionsEPFvPKNS_12JitCodeEventEE(intptr_t, int, intptr_t)',
);
const setStackLimit = bind('void _ZN2v87Isolate13SetStackLimitEm(intptr_t, uintptr_t)');
const currentThread = bind('intptr_t pthread_self()');
const getAttributes = bind('int pthread_getattr_np(intptr_t, void *)');
const getStack = bind('int pthread_attr_getstack(void *, void *, void *)');
const getCodeRange = bind('void _ZN2v87Isolate12GetCodeRangeEPPvPm(intptr_t, void *, void *)');
const getBuiltinsRange = bind('void _ZN2v87Isolate20GetEmbeddedCodeRangeEPPKvPm(intptr_t, void *, void *)');

const EVENT = { codeAdded: 0, position: 3, positionsStart: 4 };
const THREAD_ATTRIBUTES_SIZE = 64;
/** So that the stack's guard page is met first, where a debugger stops. */
const PAST_THE_GUARD = 2 ** 20;
const RECORD_SIZE = 24;
/** The log starts with where the next record goes and where records must end. */
const LOG_HEADER_SIZE = 16;
/** Only the pages that are written cost memory. */
const LOG_SIZE = 2 ** 30;

export function requireSupportedSystem(): void {
  if (process.platform === 'linux' && process.arch === ARCH.node) return;
  throw new EnvironmentError(
    `the Node engine needs Linux on x86-64, and this is ${process.platform} on ${process.arch}: ` +
      'on another processor, use redwarf debug with --engine wasmtime or wasm2c',
  );
}

/** V8 gives JavaScript 1 MB of this thread's stack, and an import that is called deeper than that would throw. */
export function useWholeStack(): void {
  const [attributes, lowest, size] = [Buffer.alloc(THREAD_ATTRIBUTES_SIZE), Buffer.alloc(8), Buffer.alloc(8)];
  if (getAttributes(currentThread(), attributes) !== 0 || getStack(attributes, lowest, size) !== 0) return;
  setStackLimit(currentIsolate(), lowest.readUIntLE(0, 6) - PAST_THE_GUARD);
}

/** A record's words are its type, the code's size and address, and a position's native offset and Wasm offset. */
function parseLog(words: Int32Array): CodeObject[] {
  const objects = new Map<Address, CodeObject>();
  const positions = new Int32Array(2 * Math.ceil(words.byteLength / RECORD_SIZE));
  for (let at = 0, first = 0, count = 0; at < words.length; at += RECORD_SIZE / 4) {
    const type = words[at];
    if (type === EVENT.positionsStart) first = count;
    else if (type === EVENT.position) {
      if (count > first && words[at + 4] === positions[count - 2]) continue;
      positions[count++] = words[at + 4];
      positions[count++] = words[at + 5];
    } else if (type === EVENT.codeAdded) {
      const address = (words[at + 2] >>> 0) + words[at + 3] * 2 ** 32;
      objects.set(address, { address, size: words[at + 1], positions: positions.subarray(first, count) });
      first = count;
    }
  }
  return [...objects.values()].sort((a, b) => a.address - b.address);
}

/** A start function can compile another module. */
let activeHandler: Address = 0;

/** Runs `work`, and also returns the Wasm code that V8 made meanwhile, by address. */
export function watchCode<T>(work: () => T): [T, CodeObject[]] {
  const log = allocate(LOG_SIZE);
  const first = log + LOG_HEADER_SIZE;
  writeWord(log, first);
  writeWord(log + 8, log + LOG_SIZE - RECORD_SIZE);
  const code = routine('logEvent', log);
  const handler = allocateCode(code);
  const outer = activeHandler;
  activeHandler = handler;
  setEventHandler(currentIsolate(), 0, handler);
  try {
    return [work(), parseLog(new Int32Array(view(log, readWord(log) - log), LOG_HEADER_SIZE))];
  } finally {
    activeHandler = outer;
    setEventHandler(currentIsolate(), 0, outer);
    release(handler, code.length);
    release(log, LOG_SIZE);
  }
}

function range(get: typeof getCodeRange): { address: Address; size: number } {
  const [address, size] = [Buffer.alloc(8), Buffer.alloc(8)];
  get(currentIsolate(), address, size);
  return { address: address.readUIntLE(0, 6), size: size.readUIntLE(0, 6) };
}

/** Where this thread's compiled JavaScript is. */
export const codeRange = (): ReturnType<typeof range> => range(getCodeRange);
export const builtinsRange = (): ReturnType<typeof range> => range(getBuiltinsRange);
