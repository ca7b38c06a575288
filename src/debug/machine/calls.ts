// Turns a call in the debugger's convention, which is i386's, into one in Wasm's.
import { isReturnedInMemory } from '../../../transform/pointers/flat.js';
import { isPinned, type Part, type Passing, type Signature } from '../../../transform/source/c-abi.js';
import type { Program } from '../../../transform/source/program.js';
import { isPointerTag, underlying } from '../../../transform/source/types.js';
import type { MachineImage } from '../../engines/shared/machine/machine.js';
import { ARGUMENTS, CONTROL, CONTROL_END, GLOBALS, WORD } from '../../engines/shared/machine/store.js';
import { SPACE } from '../../engines/shared/machine/wire.js';
import { DW_TAG } from '../../read/dwarf/constants.js';
import type { Body } from '../../read/wasm/module.js';
import { VALUE_SIZE, type ValueType } from '../../read/wasm/types.js';
import { Guest as KnownModule } from '../calls/guest.js';
import { reachBelowStackPointer } from '../calls/linear-stack.js';
import { Refusal } from '../calls/refusal.js';
import type { Guest } from './guest.js';
import { bodyAt, numberOf } from './points.js';
import { numberIn } from './registers.js';
import type { CallSite } from './stack.js';
import type { Thread } from './thread.js';

export interface Call extends CallSite {
  body: Body;
  /** As the debugger had set them. */
  registers: Map<number, Buffer>;
  /** What is written to the guest before it goes on, and after the call. */
  before: [space: number, at: number, bytes: Buffer][];
  after: Call['before'];
  control: Buffer;
  /** Where the debugger wants it, unless in a register, and where the guest puts it, unless in a Wasm value. */
  result: { size: number; wanted?: number; given?: number };
}

/** An argument's bytes, or else some bytes to which it is to point. */
export type Argument = Buffer | { pointee: Buffer };

const STACK_ALIGNMENT = 16;

class ImageModule extends KnownModule {
  constructor(private readonly image: MachineImage) {
    super(image.module);
  }

  override get program(): Program {
    return this.image.program;
  }
}

/** Without DWARF, the arguments have to be the Wasm values. So GDB can put a string in memory from any `malloc`. */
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

/** Each is aligned to its size. */
function variableArguments(values: Buffer[]): Buffer {
  const append = (all: Buffer, value: Buffer): Buffer =>
    Buffer.concat([Buffer.concat([all], Math.ceil(all.length / value.length) * value.length), value]);
  return values.reduce(append, Buffer.alloc(0));
}

export class CallBuilder {
  readonly known: KnownModule;
  private readonly image: MachineImage;
  private readonly before: Call['before'] = [];
  /** The guest's stack pointer, below what has been copied there. */
  private free?: number;

  constructor(private readonly thread: Thread) {
    this.image = thread.image;
    this.known = new ImageModule(thread.image);
  }

  /** From what GDB has put on the stack: it writes the return address, and each argument, by itself. */
  fromStack(target: number): Promise<Call> {
    const { thread } = this;
    const sp = numberIn(thread.register(thread.registers.sp));
    const written = [...thread.scratch].filter(([at]) => at >= sp && at < thread.place.sp).sort(([a], [b]) => a - b);
    const [returnAddress, ...pushed] = written.map(([, bytes]) => bytes);
    if (!returnAddress) throw new Refusal('a WebAssembly program cannot be made to jump or to return');
    return this.build(target, { sp, returnAddress: numberIn(returnAddress) }, (result) => ({
      wanted: isReturnedInMemory(result.type) ? numberIn(pushed.shift() ?? Buffer.alloc(0)) : undefined,
      given: pushed,
    }));
  }

  /** `target` is a function's address, or a pointer to it. */
  async build(
    target: number,
    site: CallSite,
    argumentsFor: (result: Passing) => { wanted?: number; given: Argument[] },
  ): Promise<Call> {
    const { thread, image, known } = this;
    const { module } = image;
    const body = bodyAt(image, target) ?? module.body(known.table.get(target) ?? -1);
    if (!body || (target >= image.code && target !== image.code + body.start))
      throw new Refusal('no function of this module starts there');
    if (image.processor.arch !== 'i386') throw new Refusal('functions of a 64-bit module cannot be called');
    if (!thread.guest?.status) throw new Refusal('the thread is in the host, and cannot call a function');
    const { params } = module.signature(body.index);
    if (params.length > ARGUMENTS.most || params.some((type) => type === 'ref' || type === 'v128'))
      throw new Refusal('it takes a reference or a vector');
    const isC = image.program.describeFunction(body.index)?.subprogram && module.custom('.debug_info');
    const signature = isC ? known.signature(body.index) : plainSignature(params);

    const after = await this.borrowStack(thread.guest);
    const { wanted, given } = argumentsFor(signature.result);
    const { size, parts } = signature.result;
    const result = { size, wanted, given: parts ? undefined : this.reserve(size) };
    const values = [...(parts ? [] : [thread.registers.word(result.given as number)]), ...this.lower(signature, given)];
    const { before } = this;
    before.push([SPACE.store, ARGUMENTS.start, Buffer.concat(values.map((value) => Buffer.concat([value], WORD)))]);
    for (const [space, at] of after) before.push([space, at, thread.registers.word(this.free as number)]);
    const control = Buffer.alloc(CONTROL_END);
    control.writeUInt32LE(numberOf(image, body), CONTROL.callee);
    control.writeUInt32LE(module.functionTypes[body.index], CONTROL.calleeType);
    return { ...site, body, registers: new Map(thread.changed), before, after, control, result };
  }

  /** Finds the free part of C's stack, and gives the write that puts its pointer back. */
  private async borrowStack(guest: Guest): Promise<Call['after']> {
    const { module, layout } = this.image;
    const { stackPointer } = layout;
    if (stackPointer === undefined || !module.custom('.debug_info')) return [];
    const at = GLOBALS.start + GLOBALS.size * layout.globals.indexOf(stackPointer);
    const pointer = await guest.read(SPACE.store, at, WORD);
    const innermost = bodyAt(this.image, this.thread.place.pc);
    this.free = numberIn(pointer);
    this.reserve(innermost ? reachBelowStackPointer(module, innermost, stackPointer) : 0);
    return [[SPACE.store, at, pointer]];
  }

  private lower({ parameters, isVariadic }: Signature, given: Argument[]): Buffer[] {
    const pushed = given.map((argument) => ('pointee' in argument ? this.copy(argument.pointee) : argument));
    const values = parameters.flatMap((parameter) => {
      const bytes = parameter.size > 0 ? pushed.shift() : Buffer.alloc(0);
      if (!bytes) throw new Refusal('it takes more arguments');
      const translated = this.translated(parameter, bytes);
      return parameter.parts?.map((part) => partValue(translated, part)) ?? this.copy(translated);
    });
    return isVariadic ? [...values, this.copy(variableArguments(pushed))] : values;
  }

  /** The machine's own addresses mean nothing to the guest. */
  private translated({ type, size, parts }: Passing, bytes: Buffer): Buffer {
    const { image, thread, known } = this;
    if (bytes.length < size || (!parts && bytes.length !== size) || (type && isPinned(type)))
      throw new Refusal('an object of this class cannot be passed by value');
    if (!type || !isPointerTag(type.tag)) return bytes;
    if (thread.owns(numberIn(bytes))) throw new Refusal('the argument is not in linear memory, so it has no address');
    const callee = underlying(type.type)?.tag === DW_TAG.subroutine_type && bodyAt(image, numberIn(bytes));
    if (!callee) return bytes;
    const slot = known.slotOf(callee.index);
    if (slot === undefined) throw new Refusal(`the program never takes the address of ${known.nameOf(callee.index)}`);
    return thread.registers.word(slot);
  }

  private reserve(size: number): number {
    if (this.free === undefined || this.free < size || this.free > this.thread.memorySize)
      throw new Refusal('it needs room on a stack in linear memory, and the module has none left');
    this.free -= size;
    this.free -= this.free % STACK_ALIGNMENT;
    return this.free;
  }

  /** Gives a pointer to the copy. */
  private copy(bytes: Buffer): Buffer {
    const address = this.reserve(bytes.length);
    this.before.push([SPACE.memory, address, bytes]);
    return this.thread.registers.word(address);
  }
}

export function beginCall(thread: Thread, call: Call): void {
  for (const [space, at, bytes] of call.before) (thread.guest as Guest).write(space, at, bytes);
  thread.calls.push(call);
}
