import { DW_MACRO } from '../../src/read/dwarf/constants.js';
import { readMacros } from '../../src/read/dwarf/macros.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { predefinedFirst } from '../workarounds/gdb.js';
import { sourceFile } from './files.js';
import type { OutputUnit } from './output-unit.js';

const VERSION = 5;
const HAS_LINE_TABLE = 2;

/** Copies a unit's macros, if it has any, and returns where they start. Its line table must be the next one written. */
export function writeMacros(unit: Unit, { job, lines, directory }: OutputUnit): number | undefined {
  const { ledger, output, options } = job;
  const { macros = [], files } = ledger.tolerate(() => readMacros(unit)) ?? {};
  if (macros.length === 0) return undefined;
  const out = output.section('.debug_macro');
  const start = out.length;
  out.u16(VERSION).u8(HAS_LINE_TABLE).u32(output.line.length);
  for (const macro of predefinedFirst(macros)) {
    if (macro.kind === 'end_file') out.u8(DW_MACRO.end_file);
    else if (macro.kind === 'start_file') {
      const file = files && sourceFile(files, macro.file, directory, options);
      out.u8(DW_MACRO.start_file).uleb(macro.line);
      out.uleb(lines.fileIndex(file ?? { directory: '', name: '<unknown>' }));
    } else out.u8(DW_MACRO[`${macro.kind}_strp`]).uleb(macro.line).u32(output.string(macro.text));
  }
  out.u8(0);
  return start;
}
