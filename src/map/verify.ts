import { sha256 } from '@noble/hashes/sha2';
import { bytesToHex } from '@noble/hashes/utils';
import { hex, InputError } from '../read/errors.js';
import type { WasmModule } from '../read/wasm/module.js';
import { NO_INSTRUCTION } from './packed.js';
import type { NativeCode, ParsedFunction, ParsedMap } from './parsed.js';

const hashes = new WeakMap<WasmModule, string>();

/** What a map's `module.codeSha256` must be. */
export function codeSha256(module: WasmModule): string {
  const hash = hashes.get(module) ?? bytesToHex(sha256(module.code));
  hashes.set(module, hash);
  return hash;
}

function foreign(path: string, cause: string): never {
  throw new InputError(`${path}: ${cause}; the map belongs to another module`, 'map');
}

function verifyFunction({ path, index, offsets, inlines }: ParsedFunction, module: WasmModule): void {
  const { start, end } = module.body(index) ?? foreign(`${path}.index`, `function ${index} has no body`);
  const { wasm, lowest, highest } = offsets;
  const strays = lowest < start || highest >= end;
  for (let i = 0; strays && i < wasm.length; i++) {
    const offset = wasm[i];
    if ((offset >= start && offset < end) || offset === NO_INSTRUCTION || module.bodyAt(offset)) continue;
    const hint = module.bodyAt(offset - module.codeStart)?.index === index ? ' (is it a file offset?)' : '';
    foreign(`${path}.offsets[${i}]`, `Wasm offset ${offset} lies in no function body${hint}`);
  }
  inlines.forEach((inline, i) => {
    if (!module.body(inline.function))
      foreign(`${path}.inlines[${i}].function`, `function ${inline.function} has no body`);
    if (!module.bodyAt(inline.call))
      foreign(`${path}.inlines[${i}].call`, `Wasm offset ${inline.call} lies in no function body`);
  });
}

/** Refuses a map that was made for another module. */
export function verifyMap(map: ParsedMap, module: WasmModule): void {
  if (map.codeSha256 && map.codeSha256 !== codeSha256(module)) {
    foreign('module.codeSha256', `the module's code has the hash ${codeSha256(module)}`);
  }
  for (const entry of map.functions) verifyFunction(entry, module);
}

export function byAddress(a: NativeCode, b: NativeCode): number {
  return a.address < b.address ? -1 : Number(a.address > b.address);
}

/** Refuses code that claims the same bytes twice: no debugger could tell whose variables to show there. */
export function verifyDisjoint(map: ParsedMap): void {
  const sorted = [...map.functions, ...map.stubs].filter(({ size }) => size > 0).sort(byAddress);
  sorted.forEach(({ path, address }, i) => {
    const before = sorted[i - 1];
    if (before && before.address + BigInt(before.size) > address) {
      throw new InputError(`${path}.address: the code at ${hex(address)} overlaps ${before.path}`, 'map');
    }
  });
}
