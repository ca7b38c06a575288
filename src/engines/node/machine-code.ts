import type { Address } from '../../jit/native.js';
import type { MapStub } from '../../map/types.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { findJumpTables, type JumpTables, jumpTableStubs } from './jump-tables.js';
import { findEntryMarker, findMarkers } from './processor.js';
import { type CodeObject, codeOf } from './v8.js';

/** One function as Liftoff compiled it. */
export interface CompiledBody {
  body: Body;
  /** Among the module's bodies. */
  position: number;
  object: CodeObject;
  /** The native offset of its first marker. */
  entry: number;
}

/** What V8 made of a marked module. */
export interface MachineCode {
  /** By address. */
  bodies: CompiledBody[];
  /** V8's wrappers, and whatever else it announced meanwhile. */
  others: CodeObject[];
  /** By position, a hash of the function's size, and of where its markers, calls and traps are. 0 if it has no code. */
  shapes: Int32Array;
  tables: JumpTables[];
  stubs: MapStub[];
}

const FNV_PRIME = 16_777_619;

function mixed(hash: number, numbers: ArrayLike<number>): number {
  for (let i = 0; i < numbers.length; i++) hash = Math.imul(hash ^ numbers[i] ^ (hash >>> 15), FNV_PRIME);
  return hash;
}

/** Finds the module's functions among V8's code, each by its first marker. */
export function findMachineCode(module: WasmModule, objects: CodeObject[], tag: number): MachineCode {
  const bodies: CompiledBody[] = [];
  const others: CodeObject[] = [];
  const shapes = new Int32Array(module.bodies.length);
  for (const object of objects) {
    const code = codeOf(object);
    const [entry, position] = findEntryMarker(code, tag) ?? [0, -1];
    const body = module.bodies[position];
    if (body) {
      bodies.push({ body, position, object, entry });
      shapes[position] = mixed(mixed(mixed(1, [object.size, entry]), findMarkers(code)), object.positions) || 1;
    } else others.push(object);
  }
  const addresses: Address[] = bodies.map(({ object }) => object.address);
  const tables = findJumpTables(addresses, bodies.find(({ position }) => position === 0)?.object.address ?? 0);
  return { bodies, others, shapes, tables, stubs: tables.flatMap(jumpTableStubs) };
}
