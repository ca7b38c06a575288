import type { ParsedStub } from '../../src/map/parsed.js';
import { DW_AT, DW_ATE, DW_CC, DW_FORM, DW_TAG } from '../../src/read/dwarf/constants.js';
import { initialTable } from '../../src/read/wasm/table.js';
import { Shape } from '../../writer/abbreviations.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import { LINE_FLAG } from '../../writer/lines.js';
import { writeCountedExpression } from '../../writer/lists.js';
import type { Job } from '../job.js';
import type { Instance } from '../machine/instance.js';
import { symbolName } from '../source/names.js';
import { UnitWriter } from './unit-writer.js';

const ENUMERATOR = new Shape(DW_TAG.enumerator, false, [DW_AT.name, DW_FORM.string, DW_AT.const_value, DW_FORM.udata]);

function writeStub(unit: UnitWriter, { name, size, forwards }: ParsedStub, address: number): void {
  const entry = new EntryBuilder(unit.job.output, DW_TAG.subprogram).string(DW_AT.name, name);
  entry.flag(DW_AT.artificial).number(DW_AT.calling_convention, DW_CC.nocall);
  unit.code.declare(entry, [0, size]);
  entry.write();
  unit.code.write(address, [0, size], 0);
  if (!forwards) return;
  // LLDB steps on through code whose line is 0, but steps out of code that has no line at all.
  unit.lines.beginSequence(address);
  unit.lines.row(0, 0, LINE_FLAG.statement);
  // It also steps out when a single such row covers the whole symbol.
  unit.lines.row(size - 1, 0, LINE_FLAG.statement);
  unit.lines.endSequence(size);
}

function writeBaseType(unit: UnitWriter, name: string, size: number, encoding: number): number {
  const offset = unit.position;
  const entry = new EntryBuilder(unit.job.output, DW_TAG.base_type).string(DW_AT.name, name);
  entry.number(DW_AT.byte_size, size).number(DW_AT.encoding, encoding).write();
  return offset;
}

/** `__wasm_memory`: the linear memory as an array of bytes, so that `__wasm_memory + N` is guest address N. */
function writeMemory(unit: UnitWriter): void {
  const { output, statics, program } = unit.job;
  // It tells LLDB's script how wide a pointer is.
  if (program.module.memories[0]?.is64) writeBaseType(unit, '__wasm64', 8, DW_ATE.unsigned);
  const byte = writeBaseType(unit, 'unsigned char', 1, DW_ATE.unsigned_char);
  const array = unit.position;
  new EntryBuilder(output, DW_TAG.array_type).reference(DW_AT.type, byte).write(true);
  new EntryBuilder(output, DW_TAG.subrange_type).write();
  output.info.u8(0);
  const variable = new EntryBuilder(output, DW_TAG.variable).string(DW_AT.name, '__wasm_memory');
  variable.reference(DW_AT.type, array).flag(DW_AT.external).flag(DW_AT.artificial);
  // Without this LLDB takes it for a local, as it does other globals.
  variable.string(DW_AT.linkage_name, '__wasm_memory');
  const location = statics.locateMemory();
  if (typeof location === 'number') variable.sectionOffset(DW_AT.location, location);
  else writeCountedExpression(variable.add(DW_AT.location, DW_FORM.exprloc), location);
  variable.write();
}

/** Facts for the debugger scripts. The prefix keeps the enumerators from hiding the program's own names. */
function writeEnumeration(unit: UnitWriter, name: string, values: [name: string, value: number][]): void {
  if (values.length === 0) return;
  const { output } = unit.job;
  const type = writeBaseType(unit, 'unsigned int', 4, DW_ATE.unsigned);
  const enumeration = new EntryBuilder(output, DW_TAG.enumeration_type).string(DW_AT.name, name);
  enumeration.reference(DW_AT.type, type).number(DW_AT.byte_size, 4).write(true);
  for (const [label, value] of values) output.entry(ENUMERATOR).cString(`wasm.${label}`).uleb(value);
  output.info.u8(0);
}

/** The unit for what has no source: stubs, functions that the module does not describe, and facts about the module. */
export function writeRuntimeUnit(job: Job, instances: Instance[], origin: bigint, withModuleFacts: boolean): void {
  const { map, program, ledger } = job;
  const stubs = map.stubs.filter(({ size }) => size > 0);
  const withMemory = map.memories[0] !== undefined;
  const table = withModuleFacts ? (ledger.tolerate(() => initialTable(program.module)) ?? []) : [];
  const names = [...table].map(([slot, index]): [string, number] => [symbolName(program, index), slot]);
  const results = withModuleFacts ? map.abiResults.map((type, i): [string, number] => [type, i]) : [];
  if (stubs.length + instances.length + names.length + results.length === 0 && !withMemory) return;

  const addresses = stubs.map(({ address }) => Number(address - origin));
  const stubCode = stubs.flatMap(({ size }, i) => [addresses[i], addresses[i] + size]);
  const unit = new UnitWriter(job, undefined, instances, stubCode);
  unit.functions.writeAll();
  for (const [i, stub] of stubs.entries()) writeStub(unit, stub, addresses[i]);
  if (withMemory) writeMemory(unit);
  writeEnumeration(unit, '__wasm_table', names);
  writeEnumeration(unit, '__wasm_abi_results', results);
  unit.finish();
}
