/** Which trap an instruction of an artifact raises. */
import { artifactCursor, ElfFile, type ElfSection } from '../../native/elf.js';
import { floorIndex, lowerBound } from '../../read/search.js';
import { coreModules } from '../../read/wasm/component.js';
import { InstructionReader } from '../../read/wasm/instructions.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { IMMEDIATES, SHAPE } from '../../read/wasm/opcodes.js';
import { SECTION } from '../../read/wasm/sections.js';
import { TRAP } from '../trap-kinds.js';
import { readAddressMap, rowsWithin } from './address-map.js';
import { readWords } from './bytes.js';
import { EMPTY_STACK, FRAMES_SECTION, FrameTable, POINT_PER_INSTRUCTION_SINCE } from './frame-table.js';
import { readSettings } from './settings.js';
import { readRoutines } from './symbols.js';
import { raisedCode } from './trap-stops.js';

export interface TrapDescription {
  kind: string;
  inFirstMemory?: boolean;
  /** The guest address is the number at this offset from the frame pointer, plus the access's own offset. */
  operand?: { at: number; size: number; plus: number };
}

const TRAPS_SECTION = '.wasmtime.traps';
const BLOCKS_SINCE = 47;
const SITES_PER_BLOCK = 128;
/** By Wasmtime's trap code. The later codes differ between versions. */
const KINDS = [
  ...[TRAP.engineStack, TRAP.memory, TRAP.unaligned, TRAP.table, TRAP.nullCall, TRAP.mismatchedCall],
  ...[TRAP.overflow, TRAP.divisionByZero, TRAP.conversion, TRAP.unreachable],
];

/** The code of an instruction that traps by raising a signal. */
function listedCode(elf: ElfFile, version: number, offset: number): number | undefined {
  const cursor = artifactCursor(elf.section(TRAPS_SECTION)?.data ?? new Uint8Array(8), TRAPS_SECTION);
  const count = cursor.u32();
  if (version < BLOCKS_SINCE) {
    const site = readWords(cursor, count).indexOf(offset);
    return cursor.take(count)[site];
  }
  const index = readWords(cursor, 2 * cursor.u32());
  const block = floorIndex(
    index.filter((_, i) => i % 2 === 0),
    offset,
  );
  if (block < 0) return undefined;
  cursor.skip(index[2 * block + 1]);
  const usual = cursor.u8();
  let address = index[2 * block];
  for (let left = Math.min(SITES_PER_BLOCK, count - block * SITES_PER_BLOCK); left > 0; left--) {
    const token = cursor.uleb();
    const code = token & 1 ? cursor.u8() : usual;
    address += token >>> 1;
    if (address === offset) return code;
  }
  return undefined;
}

/** The load, store or atomic access at an offset in the file, if that is one. */
function accessAt(module: WasmModule, position: number): InstructionReader | undefined {
  const codeStart = module.sections.find(({ id }) => id === SECTION.code)?.start ?? 0;
  const offset = position - module.fileOffset - codeStart;
  const body = module.bodyAt(offset);
  const instruction = body && new InstructionReader(module, body).readAt(offset);
  const shape = instruction && SHAPE[instruction.row];
  return shape === IMMEDIATES.memory || shape === IMMEDIATES.memoryLane ? instruction : undefined;
}

function describeAccess(wasm: Uint8Array, elf: ElfFile, version: number, offset: number): Partial<TrapDescription> {
  for (const [moduleIndex, routines] of readRoutines(elf, elf.section('.text') as ElfSection).functions) {
    const routine = routines.find(({ address, size }) => address <= offset && offset < address + size);
    const module = routine && coreModules(wasm)[moduleIndex];
    if (!module) continue;
    const { addresses, positions } = rowsWithin(readAddressMap(elf, version), routine);
    const position = positions[floorIndex(addresses, offset)];
    const access = accessAt(module, position);
    if (access?.second !== 0) break;
    const frames = elf.section(FRAMES_SECTION);
    if (!frames || version < POINT_PER_INSTRUCTION_SINCE) return { inFirstMemory: true };

    // The address is the deepest operand that the instruction took, and its copy is still in the frame.
    const table = new FrameTable(frames.data, version);
    const shapeFrom = (address: number): number => table.shapeAt(lowerBound(table.points, address));
    const slot = table.stateSlot(moduleIndex, routine.index - module.importCounts.function);
    const left = shapeFrom(offset);
    let shape = shapeFrom(addresses[positions.indexOf(position)]);
    while (slot && shape !== EMPTY_STACK && slot.shapeParents[shape] !== left) shape = slot.shapeParents[shape];
    if (!slot || shape === EMPTY_STACK) break;
    const size = module.memories[0].is64 ? 8 : 4;
    return { operand: { at: slot.base + slot.shapeOffsets[shape], size, plus: access.immediate } };
  }
  return {};
}

/** `offset` is where in `.text` the debugger has stopped; `isBreak`, whether after an `int3` of `stopAtTraps`. */
export function describeTrap(
  wasm: Uint8Array,
  artifact: Uint8Array,
  { offset, isBreak }: { offset: number; isBreak: boolean },
): TrapDescription | undefined {
  const elf = new ElfFile(artifact);
  const { version } = readSettings(elf);
  const code = isBreak ? raisedCode(elf, offset) : listedCode(elf, version, offset);
  const kind = code === undefined ? undefined : KINDS[code];
  if (kind === TRAP.memory) return { kind, ...describeAccess(wasm, elf, version, offset) };
  return kind ? { kind } : undefined;
}
