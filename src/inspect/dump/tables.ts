import type { Architecture } from '../../map/types.js';
import { Cursor } from '../../read/cursor.js';
import type { Dwarf } from '../../read/dwarf/dwarf.js';
import type { CfaRule, FrameDescription, RegisterRule } from '../../read/dwarf/frames.js';
import { readIndex } from '../../read/dwarf/indexes.js';
import { filePath } from '../../read/dwarf/line-header.js';
import { type LineTable, ROW } from '../../read/dwarf/lines.js';
import { readMacros } from '../../read/dwarf/macros.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { hex } from '../../read/errors.js';
import { expressionText, registerName } from '../expression-text.js';
import { signed } from '../text.js';
import type { Addresses } from './addresses.js';
import type { Filter } from './filter.js';
import type { DumpFrame, DumpIndex, DumpLineRow, DumpMacroTable } from './types.js';

const FLAG_NAMES = Object.entries({
  is_stmt: ROW.statement,
  prologue_end: ROW.prologueEnd,
  epilogue_begin: ROW.epilogueBegin,
  end_sequence: ROW.endSequence,
});

export function lineRows(table: LineTable, addresses: Addresses, filter: Filter): DumpLineRow[] {
  const paths = table.header.files.map((_, index) => filePath(table.header, index));
  const isEnd = (row: number): boolean => (table.flags[row] & ROW.endSequence) !== 0;
  // The end of a sequence goes with the last byte before it.
  const from = (row: number): number => table.addresses[row] - Number(isEnd(row));
  const to = (row: number): number => Math.max(from(row) + 1, isEnd(row) ? 0 : (table.addresses[row + 1] ?? 0));
  const kept = Array.from({ length: table.count }, (_, row) => row).filter((row) =>
    filter.keepsCode(from(row), to(row)),
  );
  return addresses.order(kept, from).map((row) => ({
    address: addresses.text(table.addresses[row], isEnd(row)),
    file: paths[table.files[row]] ?? `(file ${table.files[row]})`,
    line: table.lines[row],
    column: table.columns[row],
    ...(table.discriminators[row] ? { discriminator: table.discriminators[row] } : {}),
    flags: FLAG_NAMES.filter(([, bit]) => table.flags[row] & bit).map(([name]) => name),
  }));
}

export function macrosOf(unit: Unit, filter: Filter): DumpMacroTable['macros'] {
  const { macros = [], files } = readMacros(unit) ?? {};
  return macros
    .filter((macro) => filter.keepsName('text' in macro ? macro.text.replace(/[ (].*/s, '') : undefined))
    .map((macro) => {
      if (macro.kind !== 'start_file') return macro;
      const { kind, line, file } = macro;
      return { kind, line, text: (files && filePath(files, file)) ?? `(file ${file})` };
    });
}

export function* indexRows(dwarf: Dwarf, section: string, filter: Filter): Generator<DumpIndex['rows'][number]> {
  for (const row of readIndex(dwarf, section)) {
    if ('name' in row) {
      if (filter.keepsName(row.name)) yield row;
    } else if (filter.keepsCode(row.from, row.to)) yield { from: hex(row.from), to: hex(row.to), unit: row.unit };
  }
}

/** Square brackets stand for what memory holds at an address. */
function ruleText(rule: RegisterRule | CfaRule, arch: Architecture, stable: boolean): string {
  const evaluate = (bytes: Uint8Array): string => expressionText(new Cursor(bytes, 'frame rule'), { arch, stable });
  if (!('kind' in rule)) {
    return 'register' in rule
      ? registerName(arch, rule.register) + signed(rule.offset)
      : `(${evaluate(rule.expression)})`;
  }
  switch (rule.kind) {
    case 'offset':
      return `[cfa${signed(rule.offset)}]`;
    case 'valueOffset':
      return `cfa${signed(rule.offset)}`;
    case 'register':
      return registerName(arch, rule.register);
    case 'expression':
      return `[${evaluate(rule.expression)}]`;
    case 'valueExpression':
      return `(${evaluate(rule.expression)})`;
    default:
      return rule.kind;
  }
}

export function frameOf(description: FrameDescription, addresses: Addresses, arch: Architecture): DumpFrame {
  const { address, size } = description;
  const text = (rule: RegisterRule | CfaRule): string => ruleText(rule, arch, addresses.stable);
  const rows = description.rows().map(({ from, cfa, registers }) => {
    const rules = [...registers].sort(([a], [b]) => a - b);
    return {
      address: addresses.text(address + from, from === size),
      cfa: cfa ? text(cfa) : 'undefined',
      registers: Object.fromEntries(rules.map(([register, rule]) => [registerName(arch, register), text(rule)])),
    };
  });
  return { ...addresses.range(address, address + size), rows };
}
