// The few instruction patterns that we look for in Liftoff's code. A false match lies inside another instruction,
// where no debugger stops.
import type { MapFrameRow } from '../../../map/types.js';
import { IN_FRAME, NO_FRAME, PUSHED } from './frames.js';

const CALL = 0xe8;
const JUMP = 0xe9;
/** Of a call or a jump with a 32-bit displacement. */
export const NEAR_SIZE = 5;
export const MARKER_SIZE = 10;
/** Where a marker's constant starts. */
export const MARKER_CONSTANT = 2;
/** `push rbp; mov rbp, rsp` */
const PROLOGUE = Buffer.from('554889e5', 'hex');
/** `mov rsp, rbp; pop rbp`, before `ret`. */
const LEAVE = Buffer.from('488be55d', 'hex');
/** `lea rsp, [rbp + N]` with one or four bytes of N, before the `pop rbp` and the jump of a tail call. */
const TAIL_LEAVES = [
  { start: Buffer.from('488d65', 'hex'), size: 4 },
  { start: Buffer.from('488da5', 'hex'), size: 7 },
];
const POP_RBP = 0x5d;
/** Opcodes of `mov` from a register or a constant, and of the SSE and AVX stores. */
const STORES = [0x89, 0xc7, 0x11, 0x7f];
/** Where a function that sets up its own frame reserves it, or jumps away to reserve a large one. */
const RESERVE_FRAME = 7;
/** `mov r12d, index` or `xor r12d, r12d`, before the call of a builtin that sets up the frame. */
const SETUP_ARGUMENTS = [
  { start: Buffer.from('41bc', 'hex'), size: 6 },
  { start: Buffer.from('4531e4', 'hex'), size: 3 },
];
/** `jmp [rip + 2]` */
const FAR_JUMP = Buffer.from('ff2502000000', 'hex');
/** A far jump, padding and the jump's target. */
export const FAR_SLOT = { size: 16, target: 8 };
/** The `resumeCall` routine and the debuggers' scripts look for it. */
export const ILLEGAL_OPCODE = 0x06;

function occurrences(code: Buffer, pattern: Buffer): number[] {
  const found: number[] = [];
  for (let at = code.indexOf(pattern); at >= 0; at = code.indexOf(pattern, at + 1)) found.push(at);
  return found;
}

function nearTarget(code: Buffer, at: number, opcode: number): number | undefined {
  return code[at] === opcode && at + NEAR_SIZE <= code.length ? at + NEAR_SIZE + code.readInt32LE(at + 1) : undefined;
}

/** These count from the start of `code`. */
export const callTarget = (code: Buffer, at: number): number | undefined => nearTarget(code, at, CALL);
export const jumpTarget = (code: Buffer, at: number): number | undefined => nearTarget(code, at, JUMP);
export const largeFrameSetup = (code: Buffer): number | undefined =>
  jumpTarget(code, setupCallEnd(code) ?? RESERVE_FRAME);

const holds = (code: Buffer, at: number, pattern: Buffer): boolean =>
  at >= 0 && pattern.equals(code.subarray(at, at + pattern.length));

export const isFarJump = (code: Buffer, at: number): boolean => holds(code, at, FAR_JUMP);

/** Where V8 collects feedback for inlining, a builtin sets up each function's frame. */
function setupCallEnd(code: Buffer): number | undefined {
  const argument = SETUP_ARGUMENTS.find(({ start, size }) => holds(code, 0, start) && code[size] === CALL);
  return argument && argument.size + NEAR_SIZE;
}

const MAY_START_JUMP = Uint8Array.from({ length: 256 }, (_, byte) => Number(byte === JUMP || byte === 0x0f));

/** Where near jumps go, conditional or not, from the offset `lowest` on. */
export function jumpTargets(code: Buffer, lowest: number): Set<number> {
  const targets = new Set<number>();
  const { length } = code;
  for (let at = 1; at + NEAR_SIZE <= length; at++) {
    if (!MAY_START_JUMP[code[at]]) continue;
    const last = code[at] === JUMP ? at : code[at + 1] >> 4 === 8 ? at + 1 : length;
    if (last + NEAR_SIZE > length) continue;
    const distance = code[last + 1] | (code[last + 2] << 8) | (code[last + 3] << 16) | (code[last + 4] << 24);
    const target = last + NEAR_SIZE + distance;
    if (target >= lowest && target < length) targets.add(target);
  }
  return targets;
}

/** Markers' tags are from this number to twice it: above any address, and with 32 more bits still within a double. */
export const FIRST_TAG = 2 ** 20;
const TAG_BYTE = 0x1d;
/** The tag of all but each function's first marker. Its three bytes are equal, so a search can look at every third. */
export const MARKER_TAG = TAG_BYTE * 0x01_01_01;
const TAG_AT = 6;

/** Whether this is a function of any module that we marked. */
export function hasMarker(code: Buffer): boolean {
  for (let at = 0; at + MARKER_SIZE <= code.length; at++) {
    if (isMoveOfConstant(code, at) && Math.floor(code.readUInt32LE(at + TAG_AT) / FIRST_TAG) === 1) return true;
  }
  return false;
}

/** `movabs reg, imm64` */
function isMoveOfConstant(code: Buffer, at: number): boolean {
  return code[at] >> 1 === 0x24 && code[at + 1] >> 3 === 0x17;
}

/** The first `movabs` of a constant whose high half is `tag`: its offset, and the low half. */
export function findEntryMarker(code: Buffer, tag: number): [at: number, number: number] | undefined {
  const pattern = Buffer.from(Uint32Array.of(tag).buffer);
  for (let high = code.indexOf(pattern); high >= 0; high = code.indexOf(pattern, high + 1)) {
    const at = high - TAG_AT;
    if (isMoveOfConstant(code, at)) return [at, code.readUInt32LE(at + MARKER_CONSTANT)];
  }
  return undefined;
}

/** The same, as flat pairs, for each whose high half is `MARKER_TAG`. */
export function findMarkers(code: Buffer): number[] {
  const markers: number[] = [];
  for (let last = TAG_AT + 2; last + 1 < code.length; last += 3) {
    if (code[last] !== TAG_BYTE) continue;
    while (code[last + 1] === TAG_BYTE) last++;
    const at = last - 2 - TAG_AT;
    const isTag = code[last + 1] === 0 && code[last - 1] === TAG_BYTE && code[last - 2] === TAG_BYTE;
    if (isTag && isMoveOfConstant(code, at)) markers.push(at, code.readInt32LE(at + MARKER_CONSTANT));
  }
  return markers;
}

/** An offset inside the last instruction of `[from, to)` that stores to `[rbp + slot]`, and where that one ends. */
export function lastStore(code: Buffer, slot: number, from: number, to: number): [number, number] | undefined {
  const size = slot >= -128 ? 1 : 4;
  const mode = size === 1 ? 0x45 : 0x85;
  for (let at = to - size - 1; at > from; at--) {
    if ((code[at] & 0xc7) !== mode || !STORES.includes(code[at - 1]) || code.readIntLE(at + 1, size) !== slot) continue;
    return [at, at + 1 + size + (code[at - 1] === 0xc7 ? 4 : 0)];
  }
  return undefined;
}

/** The offset of the opcode of the first jump at or after `at`. Only moves and checks of its target come before it. */
function nextJump(code: Buffer, at: number): number {
  const isJump = (): boolean => code[at] === JUMP || (code[at] === 0xff && (code[at + 1] & 0x38) === 0x20);
  while (at < code.length && !isJump()) at += isMoveOfConstant(code, at) ? MARKER_SIZE : 1;
  return at;
}

/** The `[from, to)` stretches after the prologue in which the frame has been given up. */
function exits(code: Buffer): [number, number][] {
  const returns = occurrences(code, LEAVE).map((at) => at + LEAVE.length);
  const tailCalls = TAIL_LEAVES.flatMap(({ start, size }) =>
    occurrences(code, start).flatMap((at) => (code[at + size] === POP_RBP ? at + size + 1 : [])),
  );
  const stretches = [
    ...returns.map((at): [number, number] => [at, at + 1]),
    ...tailCalls.map((at): [number, number] => [at, nextJump(code, at) + 1]),
  ];
  return stretches.sort((a, b) => a[0] - b[0]);
}

function entryRows(code: Buffer): MapFrameRow[] {
  const setUp = setupCallEnd(code);
  if (setUp) return [NO_FRAME, { ...IN_FRAME, from: setUp }];
  const start = Math.max(code.indexOf(PROLOGUE), 0);
  return [NO_FRAME, { ...PUSHED, from: start + 1 }, { ...IN_FRAME, from: start + PROLOGUE.length }];
}

/** Unwind rows for a function or a wrapper. */
export function frameRows(code: Buffer): MapFrameRow[] {
  const rows = entryRows(code);
  for (const [from, to] of exits(code)) {
    if (from > rows[rows.length - 1].from) rows.push({ ...NO_FRAME, from }, { ...IN_FRAME, from: to });
  }
  return rows.filter(({ from }) => from < code.length);
}
