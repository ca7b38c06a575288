import { DW_AT } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { unlessDamaged } from '../../src/read/errors.js';
import type { Body } from '../../src/read/wasm/module.js';
import type { Program } from './program.js';

/** What clang calls `main` in Wasm. A debugger would show these in its place. */
const MAIN_ALIASES = ['__main_argc_argv', '__main_void', '__original_main'];

export function linkageName(subprogram: Entry): string | undefined {
  const read = (name: number): string | undefined => subprogram.holderOf(name)?.string(name);
  const name = unlessDamaged(() => read(DW_AT.linkage_name) ?? read(DW_AT.MIPS_linkage_name));
  if (!name || !MAIN_ALIASES.includes(name)) return name || undefined;
  // Swift gives the function no other name.
  return unlessDamaged(() => subprogram.name) === name ? 'main' : undefined;
}

/** The name that a native build's symbol table would have for a function. */
export function symbolName(program: Program, functionIndex: number): string {
  const subprogram = program.describeFunction(functionIndex)?.subprogram;
  const name = subprogram && (linkageName(subprogram) ?? unlessDamaged(() => subprogram.name));
  return name || undescribedName(program, functionIndex);
}

/** Clang wraps `int main(void)` in a `main` without lines, in which `break main` would stop first. */
export function undescribedName(program: Program, functionIndex: number): string {
  const { module } = program;
  const name = module.functionName(functionIndex);
  const isRealMain = ({ index }: Body): boolean =>
    MAIN_ALIASES.includes(module.functionName(index)) && program.describeFunction(index) !== undefined;
  return name === 'main' && module.bodies.some(isRealMain) ? '__main_wrapper' : name;
}
