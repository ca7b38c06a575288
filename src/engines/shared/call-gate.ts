// The routine through which a debugger calls a guest's function on x86-64. docs/calls.md tells how.
import { CALL_STUBS } from '../../../transform/pointers/protocol.js';
import type { MapFrameRow, MapStub } from '../../map/types.js';

/** What `call-gate.s` assembles to, so that users need no assembler. A test compares the two. */
export const GATE = Buffer.from(
  '55488bec53415441554156415757488d058a00000050ff77084889e56a08ff77386a006a00488b4f10e309ffb4cf08010000e2f74989' +
    'fb410f104370410f108b80000000410f109390000000410f109ba0000000410f10a3b0000000410f10abc0000000410f10b3d0000000' +
    '410f10bbe0000000498b4318498b5b20498b4b28498b5330498b7338498b7b404d8b43484d8b4b504d8b6b584d8b736041ff134883c5' +
    '40488d65d05f488947680f1187f00000000f118f00010000415f415e415d415c5b5dc3',
  'hex',
);

export const GATE_NAME = CALL_STUBS.gate;

const GENERAL = { rax: 24, rbx: 32, rcx: 40, rdx: 48, rsi: 56, rdi: 64, r8: 72, r9: 80, r13: 88, r14: 96 };

/** Offsets in the block that is the gate's argument. */
export const BLOCK = {
  ...GENERAL,
  target: 0,
  frame: 8,
  stackWords: 16,
  xmm: (number: number): number => 112 + 16 * number,
  resultRax: 104,
  resultXmm: (number: number): number => 240 + 16 * number,
  stack: 272,
};

const frameless = (from: number): MapFrameRow => ({ from, cfa: { register: 'rsp', offset: 8 } });
const framed = (from: number, register: string, offset: number): MapFrameRow => ({
  from,
  cfa: { register, offset },
  saved: { rbp: -16 },
});
const ROWS = [
  ...[frameless(0), framed(1, 'rsp', 16), framed(4, 'rbp', 16)],
  ...[framed(0x1c, 'rbp', 80), framed(0xa3, 'rbp', 16), frameless(GATE.length - 1)],
];

export const gateStub = (address: number): MapStub => ({ name: GATE_NAME, address, size: GATE.length, frame: ROWS });

/** The gate with its unwind rows, for a C compiler's assembler. */
export function gateAssembly(): string[] {
  const stretches = ROWS.flatMap(({ from, cfa, saved }, position) => [
    `.cfi_def_cfa %${cfa.register}, ${cfa.offset}`,
    saved ? `.cfi_offset %rbp, ${saved.rbp}` : '.cfi_restore %rbp',
    `.byte ${GATE.subarray(from, ROWS[position + 1]?.from).join()}`,
  ]);
  const head = ['.pushsection .text', `.type ${GATE_NAME}, @function`, `${GATE_NAME}:`, '.cfi_startproc'];
  return [...head, ...stretches, '.cfi_endproc', `.size ${GATE_NAME}, ${GATE.length}`, '.popsection'];
}
