import type { WasmModule } from '../wasm/module.js';
import { globalNames } from '../wat/identifiers.js';
import { DW_AT, DW_OP, DW_TAG, WASM_LOCATION } from './constants.js';
import type { Unit } from './unit.js';

/** What the linker writes for a base that it folded into the addresses. */
export const FOLDED = 0xffffffff;
const NO_SUCH_GLOBAL = 0xfffffffe;
const GLOBAL_OPERATION_SIZE = 6;

/** The expressions in which LLVM names a global by a relocation. */
function expressionsOf(unit: Unit, tag: number, attribute: number): Uint8Array[] {
  const { count, tags } = unit.entries;
  const expressions: Uint8Array[] = [];
  for (let index = 0; index < count; index++) {
    const expression = tags[index] === tag && unit.entry(index).block(attribute);
    if (expression) expressions.push(expression);
  }
  return expressions;
}

function setGlobal(expressions: Uint8Array[], guess: number, index: number): void {
  for (const bytes of expressions) {
    if (bytes[0] !== DW_OP.WASM_location || bytes[1] !== WASM_LOCATION.fixedGlobal) continue;
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    if (bytes.length >= GLOBAL_OPERATION_SIZE && view.getUint32(2, true) === guess) view.setUint32(2, index, true);
  }
}

/**
 * The linker never sees a `.dwo`, so LLVM guesses there: global 0 for `__stack_pointer`, and global 1 for both
 * `__memory_base` and `__tls_base`. The function returned writes what the linker would have, where that can be known.
 */
export function globalLinker(module: WasmModule): (unit: Unit) => void {
  const names = globalNames(module);
  const named = (name: string, otherwise: number): number => (names.includes(name) ? names.indexOf(name) : otherwise);
  const threads = module.memories[0]?.shared;
  const relocatable = module.custom('dylink.0') ?? module.custom('dylink');
  const singleThreadBase = relocatable ? named('__memory_base', NO_SUCH_GLOBAL) : FOLDED;
  const [threadBase, stackPointer] = [named('__tls_base', NO_SUCH_GLOBAL), named('__stack_pointer', 0)];
  return (unit) => {
    setGlobal(expressionsOf(unit, DW_TAG.subprogram, DW_AT.frame_base), 0, stackPointer);
    const variables = expressionsOf(unit, DW_TAG.variable, DW_AT.location);
    // A plain address shows that the unit is not position-independent, so that a base can only be the thread's.
    const fixed = variables.some(([first]) => first === DW_OP.addrx || first === DW_OP.GNU_addr_index);
    setGlobal(variables, 1, threads ? (fixed ? threadBase : NO_SUCH_GLOBAL) : singleThreadBase);
  };
}
