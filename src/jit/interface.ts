import { closeSync, fstatSync, openSync, writeFileSync } from 'node:fs';
import { ElfFile } from '../native/elf.js';
import { SYMBOL } from '../read/elf/codec.js';
import { EnvironmentError } from '../system/errors.js';
import { JIT_SYMBOL, jitLibrary } from './library.js';
import { type Address, bind, checked, mapFile, mappings, release, symbolAddress, view } from './native.js';

/** Where this process's GDB JIT interface is. Every thread finds the same one. */
export interface JitInterface {
  notify: Address;
  descriptor: Address;
}

const MUTEX_SIZE = 64;
const PTHREAD_MUTEX_ROBUST = 1;
const EOWNERDEAD = 130;
const MFD_CLOEXEC = 1;
const RTLD_NOW_GLOBAL = 0x102;
const DL_INFO = { base: 8, size: 32 };

const initAttributes = bind('int pthread_mutexattr_init(void *)');
const setRobust = bind('int pthread_mutexattr_setrobust(void *, int)');
const initMutex = bind('int pthread_mutex_init(void *, void *)');
const lockMutex = bind('int pthread_mutex_lock(intptr_t)');
const recoverMutex = bind('int pthread_mutex_consistent(intptr_t)');
const unlockMutex = bind('int pthread_mutex_unlock(intptr_t)');
const memfdCreate = bind('int memfd_create(const char *, int)');
const dlopen = bind('intptr_t dlopen(const char *, int)');
const dladdr = bind('int dladdr(intptr_t, void *)');
const dlerror = bind('const char *dlerror()');

/** Robust, because a worker can be terminated while it holds the lock. */
function newMutex(): Uint8Array {
  const attributes = Buffer.alloc(MUTEX_SIZE);
  const mutex = Buffer.alloc(MUTEX_SIZE);
  initAttributes(attributes);
  setRobust(attributes, PTHREAD_MUTEX_ROBUST);
  initMutex(mutex, attributes);
  return mutex;
}

/** The file stays open, in memory, so that a debugger that attaches later can read it and no disk is touched. */
function loadLibrary(): void {
  const fd = checked(memfdCreate('redwarf-jit', MFD_CLOEXEC), 'memfd_create');
  writeFileSync(fd, jitLibrary(process.arch, newMutex()));
  if (!dlopen(`/proc/${process.pid}/fd/${fd}`, RTLD_NOW_GLOBAL)) {
    throw new EnvironmentError(`cannot load the debugger's JIT interface: ${dlerror()}`);
  }
}

/** Searches the bytes: decoding Node's hundred thousand symbols would delay every start. */
function findSymbol(elf: ElfFile, name: string): number | undefined {
  if (!elf.symbolTable) return undefined;
  const asBuffer = (data: Uint8Array): Buffer => Buffer.from(data.buffer, data.byteOffset, data.length);
  const nameOffset = asBuffer(elf.sections[elf.symbolTable.link].data).indexOf(`${name}\0`);
  const symbols = asBuffer(elf.symbolTable.data);
  if (nameOffset < 0) return undefined;
  const field = Buffer.from(Int32Array.of(nameOffset).buffer);
  for (let at = symbols.indexOf(field); at >= 0; at = symbols.indexOf(field, at + 1)) {
    if (at % SYMBOL.size === 0) return Number(symbols.readBigUInt64LE(at + SYMBOL.at.value));
  }
  return undefined;
}

/** Some builds of Node hold V8's own interface, unexported. LLDB watches only the first that it finds: that one. */
function interfaceOfNode(): JitInterface | undefined {
  const inNode = symbolAddress('napi_create_function');
  const path = mappings().find(({ start, end }) => start <= inNode && inNode < end)?.path;
  // The file's lowest mapping is not its base: V8 maps its builtins again elsewhere.
  const info = Buffer.alloc(DL_INFO.size);
  if (!path || path.endsWith(' (deleted)') || !dladdr(inNode, info)) return undefined;
  const fd = openSync(path, 'r');
  const { size } = fstatSync(fd);
  const file = mapFile(fd, size);
  try {
    const elf = new ElfFile(new Uint8Array(view(file, size)));
    const bias = elf.header.type === 'exec' ? 0 : info.readUIntLE(DL_INFO.base, 6);
    const notify = findSymbol(elf, JIT_SYMBOL.notify);
    const descriptor = notify && findSymbol(elf, JIT_SYMBOL.descriptor);
    return notify && descriptor ? { notify: bias + notify, descriptor: bias + descriptor } : undefined;
  } finally {
    release(file, size);
    closeSync(fd);
  }
}

function connect(): JitInterface & { lock: Address } {
  // Threads that race here may each load a copy, but all then find the one that was loaded first.
  if (!symbolAddress(JIT_SYMBOL.lock)) loadLibrary();
  const exported = { notify: symbolAddress(JIT_SYMBOL.notify), descriptor: symbolAddress(JIT_SYMBOL.descriptor) };
  return { ...(interfaceOfNode() ?? exported), lock: symbolAddress(JIT_SYMBOL.lock) };
}

let connection: ReturnType<typeof connect> | undefined;

/** Runs `work` while no other thread of ours uses the interface. */
export function withInterface<T>(work: (jit: JitInterface) => T): T {
  connection ??= connect();
  if (lockMutex(connection.lock) === EOWNERDEAD) recoverMutex(connection.lock);
  try {
    return work(connection);
  } finally {
    unlockMutex(connection.lock);
  }
}
