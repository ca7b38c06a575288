import type { ParsedStub } from '../../src/map/parsed.js';
import { DW_AT, DW_ATE, DW_CC, DW_FORM, DW_TAG } from '../../src/read/dwarf/constants.js';
import { initialTable } from '../../src/read/wasm/table.js';
import { Shape } from '../../writer/abbreviations.js';
import { attribute } from '../../writer/attributes.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import { LINE_FLAG } from '../../writer/lines.js';
import type { Instance } from '../machine/instance.js';
import { CALL_STUBS, NAMES } from '../pointers/protocol.js';
import { symbolName } from '../source/names.js';
import type { Statics } from '../statics.js';
import type { OutputUnit } from './output-unit.js';
import { type Translation, UnitWriter } from './unit-writer.js';

const ENUMERATOR = new Shape(DW_TAG.enumerator, false, [DW_AT.name, DW_FORM.string, DW_AT.const_value, DW_FORM.udata]);

/**
 * The stubs for a debugger's calls get only symbols. They lie far from the rest, and LLDB joins a unit's neighbouring
 * ranges across any gap and keeps 32 bits of the size. GDB takes a mere symbol `malloc` to return a pointer.
 */
function withEntries(stubs: ParsedStub[]): ParsedStub[] {
  const bare: string[] = stubs.some(({ name }) => name === CALL_STUBS.gate) ? Object.values(CALL_STUBS) : [];
  return stubs.filter(({ name, size }) => size > 0 && !bare.includes(name));
}

function writeStub(unit: OutputUnit, { name, size, forwards }: ParsedStub, address: number): void {
  const entry = new EntryBuilder(unit.output, DW_TAG.subprogram).string(DW_AT.name, name);
  entry.flag(DW_AT.artificial).number(DW_AT.calling_convention, DW_CC.nocall);
  entry.add(...unit.code(address, [0, size])).write();
  if (!forwards) return;
  // LLDB steps on through code whose line is 0, but steps out of code that has no line at all.
  unit.lines.beginSequence(address);
  unit.lines.row(0, 0, LINE_FLAG.statement);
  // It also steps out when a single such row covers the whole symbol.
  unit.lines.row(size - 1, 0, LINE_FLAG.statement);
  unit.lines.endSequence(size);
}

function writeBaseType(unit: OutputUnit, name: string, size: number, encoding: number): number {
  const offset = unit.position;
  const entry = new EntryBuilder(unit.output, DW_TAG.base_type).string(DW_AT.name, name);
  entry.number(DW_AT.byte_size, size).number(DW_AT.encoding, encoding).write();
  return offset;
}

function writeMemory(unit: OutputUnit, statics: Statics): void {
  const { output, program } = unit.job;
  if (program.module.memories[0]?.is64) writeBaseType(unit, NAMES.memory64, 8, DW_ATE.unsigned);
  const byte = writeBaseType(unit, 'unsigned char', 1, DW_ATE.unsigned_char);
  const array = unit.position;
  new EntryBuilder(output, DW_TAG.array_type).reference(DW_AT.type, byte).write(true);
  new EntryBuilder(output, DW_TAG.subrange_type).write();
  output.info.u8(0);
  const variable = new EntryBuilder(output, DW_TAG.variable).string(DW_AT.name, NAMES.memory);
  variable.reference(DW_AT.type, array).flag(DW_AT.external).flag(DW_AT.artificial);
  // Without this LLDB takes it for a local, as it does other globals.
  variable.string(DW_AT.linkage_name, NAMES.memory);
  variable.add(attribute.location(statics.locateMemory())).write();
}

/** Facts for the debugger scripts. */
function writeEnumeration(unit: OutputUnit, name: string, values: [name: string, value: number][]): void {
  if (values.length === 0) return;
  const { output } = unit.job;
  const type = writeBaseType(unit, 'unsigned int', 4, DW_ATE.unsigned);
  const enumeration = new EntryBuilder(output, DW_TAG.enumeration_type).string(DW_AT.name, name);
  enumeration.reference(DW_AT.type, type).number(DW_AT.byte_size, 4).write(true);
  for (const [label, value] of values)
    output
      .entry(ENUMERATOR)
      .cString(NAMES.enumeratorPrefix + label)
      .uleb(value);
  output.info.u8(0);
}

/** The unit for what has no source: stubs, functions that the module does not describe, and facts about the module. */
export function writeRuntimeUnit(
  translation: Translation,
  instances: Instance[],
  origin: bigint,
  withModuleFacts: boolean,
): void {
  const { map, program, ledger } = translation.job;
  const stubs = withEntries(map.stubs);
  const withMemory = map.memories[0] !== undefined;
  const table = withModuleFacts ? (ledger.tolerate(() => initialTable(program.module)) ?? []) : [];
  const names = [...table].map(([slot, index]): [string, number] => [symbolName(program, index), slot]);
  const results = withModuleFacts ? map.abiResults.map((type, i): [string, number] => [type, i]) : [];
  if (stubs.length + instances.length + names.length + results.length === 0 && !withMemory) return;

  const addresses = stubs.map(({ address }) => Number(address - origin));
  const stubCode = stubs.flatMap(({ size }, i) => [addresses[i], addresses[i] + size]);
  const writer = new UnitWriter(translation, undefined, instances, stubCode);
  const { unit } = writer;
  writer.functions.writeAll();
  for (const [i, stub] of stubs.entries()) writeStub(unit, stub, addresses[i]);
  if (withMemory) writeMemory(unit, translation.statics);
  writeEnumeration(unit, NAMES.table, names);
  writeEnumeration(unit, NAMES.abiResults, results);
  const role = withModuleFacts ? NAMES.moduleImage : NAMES.functionsImage;
  if (map.sessionId) writeEnumeration(unit, NAMES.session, [[role + map.sessionId, 0]]);
  writer.finish();
}
