// V8's collector stops the process at a return address that it does not know. So the gate for the debugger's calls lies
// inside a Wasm function: the only one of a module that is compiled for that, and never instantiated.
import { CALL_STUBS } from '../../../transform/pointers/protocol.js';
import { ByteWriter } from '../../../writer/bytes.js';
import { readBytes } from '../../jit/native.js';
import type { MapStub } from '../../map/types.js';
import { OP } from '../../read/wasm/instructions.js';
import { WasmModule } from '../../read/wasm/module.js';
import { SECTION } from '../../read/wasm/sections.js';
import { editModule, writeSized } from '../../wasm/edit-module.js';
import { GATE, gateStub } from '../shared/call-gate.js';
import { type CallLink, fileRecord, type NativeFunction } from '../shared/call-record.js';
import { isOwnProcess, withEagerHints } from './flags.js';
import { EMPTY_MODULE } from './host-code.js';
import type { CompiledBody } from './machine-code.js';
import { instancePlaces } from './map-module.js';
import { FIRST_TAG, findEntryMarker, MARKER_SIZE, NO_FRAME } from './processor.js';
import { patch } from './traps.js';
import { watchCode } from './v8.js';

const FUNCTION_TYPE = 0x60;
/** With its length. */
const MALLOC_IN_NAMES = '\x06malloc';
/** The holder of each module's gate, whose code must live as long. */
const holders = new WeakMap<WebAssembly.Module, WebAssembly.Module>();

/** The call gives the function a safepoint with no references in it, and the markers after it make room. */
function holderBytes(tag: number): Uint8Array<ArrayBuffer> {
  const body = new ByteWriter().u8(0).u8(OP.call).u8(0);
  for (let room = 0; room <= GATE.length; room += MARKER_SIZE) {
    // V8 would load a repeated constant with a shorter instruction.
    body.u8(OP.i64Const).sleb(tag * 2 ** 32 + room);
    body.u8(OP.drop);
  }
  const sections = new Map([
    [SECTION.type, Uint8Array.of(1, FUNCTION_TYPE, 0, 0)],
    [SECTION.function, Uint8Array.of(1, 0)],
    [SECTION.code, writeSized(new ByteWriter().u8(1), body.u8(OP.end).view()).view()],
  ]);
  const bytes = editModule(new WasmModule(EMPTY_MODULE), sections);
  return isOwnProcess ? bytes : withEagerHints(bytes, new WasmModule(bytes));
}

/** Taken before an application's constructor is hooked. Under `--jitless` there is none. */
const Module = globalThis.WebAssembly?.Module;

/** Lets the session call the module's functions, and gives the stubs that the debugger must know for that. */
export function offerCalls(
  link: CallLink,
  module: WasmModule,
  compiled: WebAssembly.Module,
  bodies: CompiledBody[],
): MapStub[] {
  const tag = FIRST_TAG + Math.floor(Math.random() * FIRST_TAG);
  const [holder, [object]] = watchCode(() => new Module(holderBytes(tag)));
  if (!object) return [];
  holders.set(compiled, holder);
  const room = object.address + (findEntryMarker(readBytes(object.address, object.size), tag) as number[])[0];
  const gate = room + 1;
  patch([gate], () => GATE);
  const functions = bodies.map(
    ({ body, object, entry }): NativeFunction => [body.index, object.address, object.size, entry],
  );
  fileRecord(link, module.bytes, {
    convention: 'liftoff',
    isRelative: false,
    gate,
    functions,
    ...instancePlaces(module),
  });
  // GDB calls a function of this name for room for a string or a slice. The relay answers in its place.
  const hasMalloc = Buffer.from(module.custom('name') ?? []).includes(MALLOC_IN_NAMES);
  return [
    ...(hasMalloc ? [] : [{ name: CALL_STUBS.allocator, address: room, size: 1, frame: [NO_FRAME] }]),
    gateStub(gate),
  ];
}
