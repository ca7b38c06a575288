/** Whether an artifact was compiled from a given module. Wasmtime records no hash, so the evidence is its tables. */

import { NO_INSTRUCTION } from '../../map/packed.js';
import { artifactError, type ElfFile } from '../../native/elf.js';
import type { FileOffset } from '../../read/offsets.js';
import { type DataSegment, dataSegments } from '../../read/wasm/data.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { type AddressMap, rowsWithin } from './address-map.js';
import { asBuffer } from './bytes.js';
import type { Outline } from './outline.js';
import type { WasmRoutine } from './symbols.js';

const EMBEDDED_MODULES = '.wasmtime.wasm_bytecode';
const DATA_SECTION = '.rodata.wasm';
/** Names that Wasmtime puts in a symbol as they are: not mangled, and too short to be cut. */
const PLAIN_NAME = /^(?!_*[ZR])\w{1,90}$/;

export function anotherModule(evidence: string): Error {
  return artifactError(`it was compiled from another module (${evidence}): compile this module again`);
}

function checkFunctions(module: WasmModule, routines: WasmRoutine[]): void {
  if (routines.length !== module.bodies.length) {
    throw anotherModule(`it has ${routines.length} functions, and the module has ${module.bodies.length}`);
  }
  for (const { index, sourceName } of routines) {
    if (!module.body(index)) throw anotherModule(`the module does not define function ${index}`);
    const name = module.names.functions.get(index) ?? '';
    if (sourceName && PLAIN_NAME.test(name) && name !== sourceName) {
      throw anotherModule(`function ${index} is ${sourceName} there, and ${name} in the module`);
    }
  }
}

function checkEmbeddedCode(elf: ElfFile, { code }: WasmModule): void {
  const embedded = elf.section(EMBEDDED_MODULES)?.data;
  if (embedded && !asBuffer(embedded).includes(asBuffer(code))) {
    throw anotherModule('the copy of the code that it holds is different');
  }
}

/** Wasmtime may build an image of a memory, in which a later segment overwrites an earlier one. */
function mayOverlap(segments: DataSegment[]): boolean {
  const ends = new Map<number, number>();
  return segments.some(({ memory, address, bytes }) => {
    if (address?.kind !== 'integer') return false;
    const end = ends.get(memory) ?? 0;
    ends.set(memory, Number(address.value) + bytes.length);
    return address.value < end;
  });
}

/** A longer string moves the variables behind it, and yet leaves every instruction of a linked module in its place. */
function checkData(elf: ElfFile, module: WasmModule): void {
  const segments = dataSegments(module).filter(({ address }) => address);
  if (mayOverlap(segments)) return;
  const data = asBuffer(elf.section(DATA_SECTION)?.data ?? new Uint8Array());
  let last = 0;
  for (const { bytes } of segments) {
    // An image leaves out the zeros at both of its ends.
    const core = asBuffer(bytes.subarray(bytes.findIndex(Boolean), bytes.findLastIndex(Boolean) + 1));
    const onwards = data.indexOf(core, last);
    last = onwards < 0 ? data.indexOf(core) : onwards;
    if (last < 0) throw anotherModule('its data is different');
  }
}

interface Evidence {
  body: Body;
  positions: Int32Array;
}

/** Rows outside the function's own body are code that Wasmtime inlined, where it may have done so. */
function fits({ body, positions }: Evidence, marks: Uint8Array, codeStart: FileOffset, mayInline: boolean): boolean {
  for (let row = 0; row < positions.length; row++) {
    if (positions[row] === NO_INSTRUCTION) continue;
    const offset = positions[row] - codeStart;
    if (offset >= body.start && offset < body.end ? marks[offset] === 0 : !mayInline) return false;
  }
  return true;
}

/** The places for the code section that put the first position of the shortest function inside its body. */
function otherPlaces(evidence: Evidence[]): FileOffset[] {
  const size = ({ body }: Evidence): number => body.end - body.start;
  const mapped = evidence.filter(({ positions }) => positions.some((position) => position !== NO_INSTRUCTION));
  const shortest = mapped.reduce((best, next) => (size(next) < size(best) ? next : best));
  const position = shortest.positions.find((candidate) => candidate !== NO_INSTRUCTION) as number;
  return Array.from({ length: size(shortest) }, (_, step) => position - shortest.body.start - step);
}

export interface Compiled {
  elf: ElfFile;
  addressMap: AddressMap;
  mayInline: boolean;
}

/**
 * Checks that the routines are the module's functions, and returns where its code section was in the file that
 * Wasmtime read. That may have been a copy with fewer custom sections.
 */
export function locateCode({ module, marks }: Outline, routines: WasmRoutine[], compiled: Compiled): FileOffset {
  checkFunctions(module, routines);
  checkEmbeddedCode(compiled.elf, module);
  checkData(compiled.elf, module);
  const evidence = routines.map((routine) => ({
    body: module.body(routine.index) as Body,
    positions: rowsWithin(compiled.addressMap, routine).positions,
  }));
  const allFit = (start: FileOffset, mayInline: boolean): boolean =>
    evidence.every((item) => fits(item, marks, start, mayInline));
  if (allFit(module.codeStart, false)) return module.codeStart;
  const places = otherPlaces(evidence).filter((start) => allFit(start, false));
  if (places.length === 1) return places[0];
  if (compiled.mayInline && allFit(module.codeStart, true)) return module.codeStart;
  throw anotherModule("its address map does not point at the module's instructions");
}
