import type { MapFunction, OffsetMap } from '../../map/types.js';
import { artifactError, type ElfFile, type ElfSymbol, STT } from '../../native/elf.js';
import { DW_AT, DW_TAG } from '../../read/dwarf/constants.js';
import type { Dwarf } from '../../read/dwarf/dwarf.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { LineTable } from '../../read/dwarf/lines.js';
import type { Unit } from '../../read/dwarf/unit.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { type CompiledFunction, FunctionMapper, pinnedValues } from './functions.js';
import { type Convention, otherModule, Positions } from './positions.js';

/** A native file whose DWARF has Wasm positions for line numbers. */
export interface LineSource {
  module: WasmModule;
  elf: ElfFile;
  dwarf: Dwarf;
  convention: Convention;
}

/** The position among the module's own functions that a symbol's name gives. */
function definitionIndex(name: string | undefined, prefix: string): number | undefined {
  const digits = name?.startsWith(prefix) ? name.slice(prefix.length) : '';
  return /^\d+$/.test(digits) ? Number(digits) : undefined;
}

export function functionSymbols(elf: ElfFile, prefix: string): ElfSymbol[] {
  return elf.symbols.filter(
    ({ type, section, name }) => type === STT.func && section !== 0 && definitionIndex(name, prefix) !== undefined,
  );
}

function nameOf(entry: Entry): string | undefined {
  return entry.holderOf(DW_AT.linkage_name)?.string(DW_AT.linkage_name) ?? entry.name;
}

/** The subprograms that have code and a function symbol's name, by that name. */
export function functionEntries(dwarf: Dwarf, prefix: string): Map<string | undefined, Entry> {
  if (dwarf.damage.length > 0) throw artifactError(dwarf.damage[0]);
  const entries = dwarf.units
    .flatMap((unit) => unit.root.children())
    .filter((entry) => entry.tag === DW_TAG.subprogram && entry.has(DW_AT.low_pc))
    .map((entry) => [nameOf(entry), entry] as const);
  return new Map(entries.filter(([name]) => definitionIndex(name, prefix) !== undefined));
}

function lineTables(): (unit: Unit) => LineTable {
  const tables = new Map<Unit, LineTable>();
  return (unit) => {
    if (!unit.lineHeader) throw artifactError('its DWARF has no line table');
    const table = tables.get(unit) ?? new LineTable(unit.lineHeader);
    if (table.damage) throw artifactError(table.damage);
    tables.set(unit, table);
    return table;
  };
}

function checkBounds(elf: ElfFile, { name, section, value, size }: ElfSymbol): void {
  const code = elf.sections[section];
  const offset = value - (elf.header.type === 'rel' ? 0 : code?.addr);
  if (!(offset >= 0 && offset + size <= code?.data.length)) throw artifactError(`${name} lies outside its section`);
}

/** The offset map that the line numbers amount to, and notes on what they leave out. */
export function lineMap(source: LineSource, entries: Map<string | undefined, Entry>): [OffsetMap, string[]] {
  const { module, elf, convention } = source;
  const bodyNamed = (name: string | undefined): Body => {
    const body = module.bodies[definitionIndex(name, convention.symbolPrefix) ?? -1];
    if (!body) throw otherModule(`it has ${name}, but this module defines ${module.bodies.length} functions`);
    return body;
  };
  const mapper = new FunctionMapper(new Positions(module, convention), (inlined) => bodyNamed(nameOf(inlined)));
  const linesOf = lineTables();
  const symbols = functionSymbols(elf, convention.symbolPrefix).filter(({ size }) => size > 0);

  const functions = symbols.map((symbol): MapFunction => {
    checkBounds(elf, symbol);
    const [body, subprogram] = [bodyNamed(symbol.name), entries.get(symbol.name)];
    const common = { index: body.index, address: symbol.value, size: symbol.size };
    if (!subprogram) return { ...common, offsets: [[0, body.start]] };
    const compiled: CompiledFunction = { body, symbol, subprogram, lines: linesOf(subprogram.unit) };
    const values = convention.isPinned ? { values: pinnedValues(compiled, elf.arch) } : {};
    return { ...common, ...mapper.map(compiled), ...values };
  });
  functions.sort((a, b) => Number(a.address) - Number(b.address));

  const unplaced = `LLVM lost the position of ${mapper.unplacedCalls} inlined calls; they show at their callers' first lines.`;
  return [{ version: 1, arch: elf.arch, functions }, mapper.unplacedCalls > 0 ? [unplaced] : []];
}
