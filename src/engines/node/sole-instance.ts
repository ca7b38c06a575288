import { getEnvironmentData, setEnvironmentData, threadId } from 'node:worker_threads';
import { ByteWriter } from '../../../writer/bytes.js';
import { withInterface } from '../../jit/interface.js';
import {
  type Address,
  allocate,
  allocateCode,
  bind,
  callAt,
  ffi,
  PAGE_SIZE,
  readWord,
  release,
  symbolAddress,
  writeBytes,
  writeWord,
} from '../../jit/native.js';
import type { MapValue } from '../../map/types.js';
import { writeSized } from '../../wasm/edit-module.js';
import type { Layout } from './layout.js';
import { routine } from './processor.js';
import { currentIsolate } from './v8.js';

/** `current` points at `handle`, which V8 keeps pointing at the instance as it moves, and clears when it dies. */
const CELL = { current: 0, handle: 8, thread: 16, size: 24 };
/** Addresses that no debugger can read, so that it shows an error and not a guess. */
const NO_INSTANCE = 0x8000_0000_0000;
const SEVERAL_INSTANCES = 0x9000_0000_0000;
const GLOBALIZE = '_ZN2v812api_internal18GlobalizeReferenceEPNS_8internal7IsolateE';
const KEY = 'redwarf.instance';

const makeWeak = bind('void _ZN2v812api_internal8MakeWeakEPPm(intptr_t)');

/** Workers inherit the name. No module can know it, so none can pass off an address of its own choice as a cell. */
const sectionName = (getEnvironmentData(KEY) as string | undefined) ?? `${KEY}.${Math.random().toString(36).slice(2)}`;
setEnvironmentData(KEY, sectionName);

let nextCell: Address = 0;

/** Where a debugger finds a module's only instance from a host frame. A worker may outlive us, so it is never freed. */
export function newCell(): Address {
  if (nextCell % PAGE_SIZE === 0 || (nextCell % PAGE_SIZE) + CELL.size > PAGE_SIZE) nextCell = allocate(PAGE_SIZE);
  const cell = nextCell;
  nextCell += CELL.size;
  writeWord(cell + CELL.current, NO_INSTANCE);
  writeWord(cell + CELL.thread, threadId);
  return cell;
}

/** A custom section that takes the cell's address wherever the compiled module is sent. */
export function cellSection(cell: Address): Uint8Array {
  return writeSized(new ByteWriter(), Buffer.from(sectionName)).u64(cell).view();
}

export function cellOf(module: WebAssembly.Module): Address | undefined {
  const [section] = WebAssembly.Module.customSections(module, sectionName);
  return section && Buffer.from(section).readUIntLE(0, 6);
}

export function cellContext(cell: Address, { instanceData }: Layout): MapValue {
  const instance = { load: { load: { load: { address: cell + CELL.current } } } };
  return instanceData ? { load: instance, offset: instanceData } : instance;
}

function globalHandle(object: object): Address {
  const byValue = symbolAddress(`${GLOBALIZE}m`);
  const record = new ByteWriter().u64(ffi().koffi.node.env as unknown as bigint).u64(0);
  record.u64(symbolAddress('napi_get_global')).u64(symbolAddress('napi_get_named_property'));
  record
    .u64(currentIsolate())
    .u64(byValue || symbolAddress(`${GLOBALIZE}Pm`))
    .u64(Number(byValue !== 0))
    .cString(KEY);
  const code = routine('globalize');
  const [entry, argument] = [allocateCode(code), allocate(record.length)];
  writeBytes(argument, record.view());
  const lent = Reflect.defineProperty(globalThis, KEY, { value: object, configurable: true });
  const handle = lent ? callAt(entry, argument) : 0;
  Reflect.deleteProperty(globalThis, KEY);
  release(entry, code.length);
  release(argument, record.length);
  return handle;
}

/** Call it before instantiating, as a start function can stop in the host. Says whether the instance is the only one. */
export function expectInstance(cell: Address): boolean {
  return withInterface(() => {
    const hasOthers = readWord(cell + CELL.current) === SEVERAL_INSTANCES || readWord(cell + CELL.handle) !== 0;
    // Another thread's handle would dangle once that thread ends.
    const isSole = !hasOthers && readWord(cell + CELL.thread) === threadId;
    writeWord(cell + CELL.current, isSole ? NO_INSTANCE : SEVERAL_INSTANCES);
    return isSole;
  });
}

export function adoptInstance(cell: Address, instance: WebAssembly.Instance): void {
  if (!expectInstance(cell)) return;
  const handle = globalHandle(instance);
  if (!handle) return;
  writeWord(cell + CELL.handle, handle);
  makeWeak(cell + CELL.handle);
  withInterface(() => {
    if (readWord(cell + CELL.current) === NO_INSTANCE) writeWord(cell + CELL.current, cell + CELL.handle);
  });
}
