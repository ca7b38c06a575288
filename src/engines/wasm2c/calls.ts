import type { OffsetMap } from '../../map/types.js';
import { ElfFile } from '../../native/elf.js';
import type { LaunchRequest } from '../engine.js';
import { GATE_NAME, gateAssembly } from '../shared/call-gate.js';
import { fileRecord, type NativeFunction } from '../shared/call-record.js';

/** The C that puts the gate for the debugger's calls into the program. */
export const gateSource = (): string =>
  `#ifdef __x86_64__\n__asm__(${JSON.stringify(gateAssembly().join('\n'))});\n#endif`;

/** Lets the session call the functions of `program`, which `map` describes. */
export function offerCalls(request: LaunchRequest, wasm: Uint8Array, program: Uint8Array, map: OffsetMap): void {
  const gate = new ElfFile(program).symbols.find(({ name }) => name === GATE_NAME)?.value;
  if (gate === undefined) return;
  const { context, memories, globals } = map;
  const functions = map.functions
    .filter(({ partOf }) => partOf === undefined)
    .map(({ index, address, size }): NativeFunction => [index, Number(address), size, 0]);
  fileRecord(request, wasm, { convention: 'c', isRelative: true, gate, functions, context, memories, globals });
}
