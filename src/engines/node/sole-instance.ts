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
import { machineCode } from './machine-code.js';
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

/** A local handle lasts for one call from JavaScript, so one routine has to get it and make it a global one. */
const globalizeCode = (byValue: boolean): Uint8Array => machineCode`
  53  48 89 fb                           ; rbx = { env, value, getGlobal, getProperty, isolate, globalize, name }
  48 8b 3b  48 8d 73 08  ff 53 10        ; getGlobal(env, &value)
  48 8b 3b  48 8b 73 08  48 8d 53 30     ; getProperty(env, value, name, &value)
  48 8d 4b 08  ff 53 18
  48 8b 7b 20  48 8b 73 08               ; return globalize(isolate, byValue ? *value : value)
  ${byValue ? '48 8b 36' : ''}  ff 53 28
  5b  c3`;

function globalHandle(object: object): Address {
  const byValue = symbolAddress(`${GLOBALIZE}m`);
  const record = new ByteWriter().u64(ffi().koffi.node.env as unknown as bigint).u64(0);
  record.u64(symbolAddress('napi_get_global')).u64(symbolAddress('napi_get_named_property'));
  record
    .u64(currentIsolate())
    .u64(byValue || symbolAddress(`${GLOBALIZE}Pm`))
    .cString(KEY);
  const code = globalizeCode(byValue !== 0);
  const [routine, argument] = [allocateCode(code), allocate(record.length)];
  writeBytes(argument, record.view());
  const lent = Reflect.defineProperty(globalThis, KEY, { value: object, configurable: true });
  const handle = lent ? callAt(routine, argument) : 0;
  Reflect.deleteProperty(globalThis, KEY);
  release(routine, code.length);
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
