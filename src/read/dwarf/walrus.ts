// walrus is the library through which `wasm-bindgen --keep-debug` rewrites a module.
import { unlessDamaged } from '../errors.js';
import type { WasmModule } from '../wasm/module.js';
import type { Unit } from './unit.js';

const ASSUMED_COUNT_SIZE = 2;

export function isFromWalrus(module: WasmModule): boolean {
  return new TextDecoder().decode(module.custom('producers')).includes('\x06walrus');
}

/**
 * What to add to each code address. walrus 0.27 takes the count that opens the code section to be two bytes long, so it
 * is one off below 128 functions and from 16,384 on. The ends of functions show whether this version did so.
 */
export function walrusShift(module: WasmModule, units: Unit[]): number {
  const shift = module.code.findIndex((byte) => byte < 0x80) + 1 - ASSUMED_COUNT_SIZE;
  if (shift === 0 || !isFromWalrus(module)) return 0;
  const ends = units.flatMap(({ root }) => unlessDamaged(() => root.ranges().filter((_, i) => i % 2)) ?? []);
  const fitting = (by: number): number => ends.filter((end) => module.bodyAt(end + by - 1)?.end === end + by).length;
  return fitting(shift) > fitting(0) ? shift : 0;
}
