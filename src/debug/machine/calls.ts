// Between the debugger's calling convention, which is i386's, and Wasm's: results, and the calls that GDB makes.
import { isReturnedInMemory } from '../../../transform/pointers/flat.js';
import { lower, type Part, type Passing, type Signature, signatureOf } from '../../../transform/source/c-abi.js';
import { underlying } from '../../../transform/source/types.js';
import type { MachineImage } from '../../engines/shared/machine/machine.js';
import { ARGUMENTS, CONTROL, CONTROL_END, COUNT_BITS, GLOBALS, WORD } from '../../engines/shared/machine/store.js';
import { SPACE } from '../../engines/shared/machine/wire.js';
import { DW_TAG } from '../../read/dwarf/constants.js';
import { unlessDamaged } from '../../read/errors.js';
import type { Body } from '../../read/wasm/module.js';
import { initialTable } from '../../read/wasm/table.js';
import { type FunctionType, VALUE_SIZE, type ValueType } from '../../read/wasm/types.js';
import type { Guest, Status } from './guest.js';
import { bodyAt, numberOf } from './points.js';
import { extendedFloat, numberIn } from './registers.js';
import type { CallSite } from './stack.js';
import type { Thread } from './thread.js';

/** The debugger has asked for what the machine cannot do. */
export class Refusal extends Error {}

export interface Call extends CallSite {
  body: Body;
  /** As the debugger had set them. */
  registers: Map<number, Buffer>;
  /** What is written to the guest before it goes on, and after the call. */
  before: [space: number, at: number, bytes: Buffer][];
  after: Call['before'];
  control: Buffer;
  /** Where the debugger wants a result that is no number, and where the guest puts it. */
  result?: { wanted: number; size: number; given?: number };
}

/** A function that calls no other may use this much below the stack pointer, and then as much again for safety. */
const RED_ZONE = 256;
const STACK_ALIGNMENT = 16;
const POINTER = 4;

/** Only if its Wasm type shows that it still follows the C ABI. */
function signatureFor({ program, module }: MachineImage, { index }: Body): Signature | undefined {
  const subprogram = program.describeFunction(index)?.subprogram;
  const signature = subprogram && unlessDamaged(() => signatureOf(subprogram));
  const text = ({ params, results }: FunctionType): string => `${params};${results}`;
  return signature && text(lower(signature, 'i32')) === text(module.signature(index)) ? signature : undefined;
}

/** Puts the last result where the debugger will look, and ends a call of its own. */
export async function resultRegisters(thread: Thread, { result, returner }: Status, call?: Call): Promise<void> {
  const { image, registers, changed, scratch } = thread;
  const set = (name: string, bytes: Buffer): unknown => changed.set(registers.numberOf(name), bytes);
  const body = call?.body ?? image.module.bodies[(returner >>> COUNT_BITS) - 1];
  if (!body) return;
  set('ax', result);
  if (image.processor.arch === 'x86_64') {
    set('xmm0', result);
    return;
  }
  const [type] = image.module.signature(body.index).results;
  if (type === 'i64') set('dx', result.subarray(POINTER));
  if (type === 'f32' || type === 'f64') set('st0', extendedFloat(result, type));
  if (type && unlessDamaged(() => isReturnedInMemory(image.program.describeFunction(body.index)?.subprogram?.type))) {
    scratch.set(thread.resultAddress, result);
    set('ax', registers.word(thread.resultAddress));
  }
  if (!call) return;
  set('ip', registers.word(call.returnAddress));
  set('sp', registers.word(call.sp + POINTER));
  set('bp', call.registers.get(registers.numberOf('bp')) ?? registers.word(0));
  if (call.result) {
    const { wanted, size, given } = call.result;
    scratch.set(wanted, given === undefined ? result : await thread.read(given, size));
    set('ax', registers.word(wanted));
  }
  for (const [space, at, bytes] of call.after) thread.guest?.write(space, at, bytes);
}

/** Without DWARF, the arguments have to be the Wasm values. */
function plainSignature(params: ValueType[]): Signature {
  const passing = (type: ValueType): Passing => {
    const size = VALUE_SIZE[type];
    return { type: undefined, size, parts: [{ type, offset: 0, size, isSigned: false }] };
  };
  return { result: { type: undefined, size: 0, parts: [] }, parameters: params.map(passing), isVariadic: false };
}

function partValue(bytes: Buffer, { offset, size, isSigned }: Part): Buffer {
  const word = Buffer.alloc(WORD, isSigned && bytes[offset + size - 1] & 0x80 ? 0xff : 0);
  bytes.copy(word, 0, offset, offset + size);
  return word;
}

/** Works out a call from what GDB has put on the stack: it writes the return address, and each argument, by itself. */
export class CallBuilder {
  private readonly image: MachineImage;
  private readonly before: Call['before'] = [];
  /** The guest's stack pointer, below what has been copied there. */
  private free?: number;

  constructor(private readonly thread: Thread) {
    this.image = thread.image;
  }

  /** `target` is a function's address, or a pointer to it. */
  async build(target: number): Promise<Call> {
    const { thread, image } = this;
    const { module, layout } = image;
    const body = bodyAt(image, target) ?? module.body(initialTable(module).get(target) ?? -1);
    const sp = numberIn(thread.register(thread.registers.sp));
    const [returnAddress, ...pushed] = [...thread.scratch]
      .filter(([at]) => at >= sp && at < thread.place.sp)
      .sort(([a], [b]) => a - b)
      .map(([, bytes]) => bytes);
    if (!body || !returnAddress || (target >= image.code && target !== image.code + body.start))
      throw new Refusal('a WebAssembly program cannot be made to jump or to return');
    if (image.processor.arch !== 'i386') throw new Refusal('functions of a 64-bit module cannot be called');
    if (!thread.guest?.status) throw new Refusal('the thread is in the host, and cannot call a function');
    const { params } = module.signature(body.index);
    const isDescribed = image.program.describeFunction(body.index)?.subprogram !== undefined;
    const signature = isDescribed ? signatureFor(image, body) : plainSignature(params);
    if (!signature || params.length > ARGUMENTS.most || params.some((type) => type === 'ref' || type === 'v128'))
      throw new Refusal(`${module.functionName(body.index)} does not take its arguments as C does`);

    const pointerAt = GLOBALS.start + GLOBALS.size * layout.globals.indexOf(layout.stackPointer ?? -1);
    const pointer = pointerAt >= GLOBALS.start ? await thread.guest.read(SPACE.store, pointerAt, WORD) : undefined;
    if (pointer && (isDescribed || module.custom('.debug_info'))) this.free = numberIn(pointer);
    this.reserve(RED_ZONE, true);
    const { values, result } = this.lower(signature, pushed);
    this.before.push([
      SPACE.store,
      ARGUMENTS.start,
      Buffer.concat(values.map((value) => Buffer.concat([value], WORD))),
    ]);
    if (this.free !== undefined) this.before.push([SPACE.store, pointerAt, thread.registers.word(this.free)]);
    const control = Buffer.alloc(CONTROL_END);
    control.writeUInt32LE(numberOf(image, body), CONTROL.callee);
    control.writeUInt32LE(module.functionTypes[body.index], CONTROL.calleeType);
    const after: Call['after'] = pointer && this.free !== undefined ? [[SPACE.store, pointerAt, pointer]] : [];
    const registers = new Map(thread.changed);
    return { body, sp, returnAddress: numberIn(returnAddress), registers, before: this.before, after, control, result };
  }

  private lower(
    { result: passing, parameters, isVariadic }: Signature,
    pushed: Buffer[],
  ): { values: Buffer[]; result: Call['result'] } {
    const word = (value: number): Buffer => this.thread.registers.word(value);
    const next = (): Buffer => {
      if (pushed.length === 0) throw new Refusal('the function takes more arguments');
      return pushed.shift() as Buffer;
    };
    const values: Buffer[] = [];
    let result: Call['result'];
    if (isReturnedInMemory(passing.type)) result = { wanted: numberIn(next()), size: passing.size };
    if (!passing.parts) {
      const given = this.reserve(passing.size);
      values.push(word(given));
      if (result) result.given = given;
    }
    for (const parameter of parameters) {
      const bytes = parameter.size > 0 ? this.translated(parameter, next()) : Buffer.alloc(0);
      values.push(...(parameter.parts?.map((part) => partValue(bytes, part)) ?? [word(this.copy(bytes))]));
    }
    if (isVariadic) {
      const padded = (buffer: Buffer, { length }: Buffer): Buffer =>
        Buffer.concat([buffer], Math.ceil(buffer.length / length) * length);
      values.push(
        word(
          this.copy(pushed.reduce((buffer, bytes) => Buffer.concat([padded(buffer, bytes), bytes]), Buffer.alloc(0))),
        ),
      );
    }
    return { values, result };
  }

  /** The machine's own addresses mean nothing to the guest. */
  private translated({ type, size, parts }: Passing, bytes: Buffer): Buffer {
    const { image, thread } = this;
    if (bytes.length < size || (!parts && bytes.length !== size))
      throw new Refusal('an object of this class cannot be passed by value');
    const isPointer =
      type?.tag === DW_TAG.pointer_type ||
      type?.tag === DW_TAG.reference_type ||
      type?.tag === DW_TAG.rvalue_reference_type;
    if (!isPointer) return bytes;
    if (thread.owns(numberIn(bytes))) throw new Refusal('the argument is not in linear memory, so it has no address');
    const callee = underlying(type.type)?.tag === DW_TAG.subroutine_type && bodyAt(image, numberIn(bytes));
    if (!callee) return bytes;
    const [slot] = [...initialTable(image.module)].find(([, index]) => index === callee.index) ?? [];
    if (slot === undefined)
      throw new Refusal(`the program never takes the address of ${image.module.functionName(callee.index)}`);
    return thread.registers.word(slot);
  }

  private reserve(size: number, isOptional: boolean = false): number {
    if (this.free === undefined || this.free < size || this.free > this.thread.memorySize) {
      if (isOptional) return 0;
      throw new Refusal('the module has no stack in linear memory with room for the arguments');
    }
    this.free -= size;
    this.free -= this.free % STACK_ALIGNMENT;
    return this.free;
  }

  private copy(bytes: Buffer): number {
    const address = this.reserve(bytes.length);
    this.before.push([SPACE.memory, address, bytes]);
    return address;
  }
}

export function beginCall(thread: Thread, call: Call): void {
  for (const [space, at, bytes] of call.before) (thread.guest as Guest).write(space, at, bytes);
  thread.calls.push(call);
}
