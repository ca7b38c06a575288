// GDB takes two things from a program's symbols before it runs: where `start` stops, and the language in which it
// parses conditions. An engine has not loaded the guest by then, so GDB gets a file that tells only those.
import { DebugOutput } from '../../writer/debug-output.js';
import { type ElfImage, writeElf } from '../../writer/elf.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import { DW_AT, DW_LANG, DW_TAG } from '../read/dwarf/constants.js';
import type { Entry } from '../read/dwarf/entry.js';
import type { Unit } from '../read/dwarf/unit.js';
import { unlessDamaged } from '../read/errors.js';
import type { WasmModule } from '../read/wasm/module.js';

export interface MainFunction {
  /** With its namespaces. */
  name: string;
  language: number;
}

/** GDB's defaults suit these. */
const C_LANGUAGES: number[] = [DW_LANG.C89, DW_LANG.C, DW_LANG.C99, DW_LANG.C11, DW_LANG.C17];
const ENTRY_EXPORTS = ['_start', '_initialize', 'main'];
/** It becomes part of a command. */
const PLAIN_NAME = /^[\p{L}\p{N}_:]+$/u;

function qualifiedName(entry: Entry): string {
  const { parent, name = '' } = entry;
  return parent?.tag === DW_TAG.namespace ? `${qualifiedName(parent)}::${name}` : name;
}

/** How good a claim a subprogram has to be the main one: 0 for none. */
function claim(entry: Entry, language: number): number {
  // DWARF 5, section 3.3.1.1.
  if (entry.has(DW_AT.main_subprogram)) return 3;
  if (language !== DW_LANG.Rust) return entry.parent?.index === 0 && entry.name === 'main' ? 2 : 0;
  // Without its runtime, a Rust program has a `#[no_mangle]` function.
  return entry.has(DW_AT.linkage_name) ? 0 : ['_start', 'main'].indexOf(entry.name ?? '') + 1;
}

function candidates(unit: Unit): (MainFunction & { claim: number })[] {
  const language = unit.root.number(DW_AT.language);
  if (language === undefined || C_LANGUAGES.includes(language)) return [];
  const found = [];
  const { count, tags } = unit.entries;
  for (let index = 0; index < count; index++) {
    const entry = tags[index] === DW_TAG.subprogram ? unit.entry(index) : undefined;
    const rank = entry?.has(DW_AT.low_pc) ? claim(entry, language) : 0;
    if (entry && rank > 0) found.push({ name: qualifiedName(entry), language, claim: rank });
  }
  return found;
}

/** The main function of a program that is not written in C. */
export function findMainFunction(units: Unit[]): MainFunction | undefined {
  const found = units.flatMap((unit) => unlessDamaged(() => candidates(unit)) ?? []);
  return found.filter(({ name }) => PLAIN_NAME.test(name)).sort((a, b) => b.claim - a.claim)[0];
}

/** The functions that a module exports as an entry point under another name. */
export function renamedEntries(module: WasmModule): string[] {
  return module.exports.flatMap(({ kind, name, index }) => {
    const own = kind === 'function' && ENTRY_EXPORTS.includes(name) ? module.functionName(index).split('.')[0] : name;
    return own !== name && PLAIN_NAME.test(own) ? [own] : [];
  });
}

/** An ELF file that names the function. It has no code, so a breakpoint on the name waits for the guest's. */
export function mainFunctionFile(
  { name, language }: MainFunction,
  arch: ElfImage['arch'],
  forGdb13: boolean,
): Uint8Array {
  const out = new DebugOutput();
  const start = out.beginUnit();
  new EntryBuilder(out, DW_TAG.compile_unit).string(DW_AT.name, '<main>').number(DW_AT.language, language).write(true);
  new EntryBuilder(out, DW_TAG.subprogram)
    .string(DW_AT.name, name)
    .flag(DW_AT.external)
    .flag(DW_AT.main_subprogram)
    .write();
  // GDB 13 ignores that flag in C++, and takes the language of any symbol with the name. There a type hides no function.
  if (forGdb13 && name === 'main') new EntryBuilder(out, DW_TAG.typedef).string(DW_AT.name, name).write();
  out.info.u8(0);
  out.endUnit(start);
  return writeElf({ arch, regions: [], sections: out.sections() });
}
