import type { Cursor } from '../cursor.js';
import { hex } from '../errors.js';
import { DW_AT, DW_FORM, DW_MACRO } from './constants.js';
import { layoutOf, readValue } from './forms.js';
import { type LineHeader, readLineHeader } from './line-header.js';
import type { Unit } from './unit.js';

export type Macro =
  | { kind: 'define' | 'undef'; line: number; text: string }
  | { kind: 'start_file'; line: number; file: number }
  | { kind: 'end_file' };

const FLAG = { offsetSize: 1, lineOffset: 2, operandTable: 4 } as const;
const MACINFO_VENDOR_EXTENSION = 0xff;
const MAX_IMPORT_DEPTH = 100;
/** Imports could multiply a few bytes into any number. A unit that includes all of libc++ has about 10,000. */
const MAX_OPERATIONS = 1_000_000;

class MacroReader {
  readonly macros: Macro[] = [];
  private operations = 0;

  constructor(private readonly unit: Unit) {}

  /** DWARF 2 to 4. The first four operations are those of DWARF 5. */
  readOld(offset: number): void {
    const cursor = this.unit.open('.debug_macinfo', offset);
    if (cursor.done && this.unit.skeleton) cursor.fail('the macros are gone; llvm-dwp drops those of DWARF 4');
    for (let code = cursor.u8(); code !== 0; code = cursor.u8()) {
      if (code !== MACINFO_VENDOR_EXTENSION) this.readPlain(cursor, code);
      else {
        cursor.uleb();
        cursor.skipCString();
      }
    }
  }

  /** DWARF 5, section 6.3, and GNU's forerunner of it. */
  read(offset: number, depth: number = 0): void {
    const cursor = this.unit.open('.debug_macro', offset);
    if (depth > MAX_IMPORT_DEPTH) cursor.fail(`imports form a cycle, or a chain of more than ${MAX_IMPORT_DEPTH}`);
    const version = cursor.u16();
    if (version !== 4 && version !== 5) cursor.fail(`unknown version ${version}`, offset);
    const flags = cursor.u8();
    const offsetSize = flags & FLAG.offsetSize ? 8 : 4;
    if (flags & FLAG.lineOffset) cursor.skip(offsetSize);
    const operands = new Map<number, Uint8Array>();
    for (let left = flags & FLAG.operandTable ? cursor.u8() : 0; left > 0; left--) {
      operands.set(cursor.u8(), cursor.take(cursor.uleb()));
    }
    for (let code = cursor.u8(); code !== 0; code = cursor.u8()) {
      const forms = code >= DW_MACRO.lo_user ? operands.get(code) : undefined;
      this.operations += 1 + (forms?.length ?? 0);
      if (this.operations > MAX_OPERATIONS) cursor.fail(`a unit has more than ${MAX_OPERATIONS} macro operations`);
      if (forms) for (const form of forms) readValue(cursor, layoutOf(form, { version, addressSize: 4, offsetSize }));
      else if (code === DW_MACRO.import) this.read(cursor.uint(offsetSize), depth + 1);
      else if (code === DW_MACRO.define_strp || code === DW_MACRO.undef_strp) {
        this.add(code, cursor.uleb(), this.unit.stringCursor(DW_FORM.strp, cursor.uint(offsetSize)));
      } else if (code === DW_MACRO.define_strx || code === DW_MACRO.undef_strx) {
        this.add(code, cursor.uleb(), this.unit.stringCursor(DW_FORM.strx, cursor.uleb()));
      } else this.readPlain(cursor, code);
    }
  }

  private readPlain(cursor: Cursor, code: number): void {
    if (code === DW_MACRO.define || code === DW_MACRO.undef) this.add(code, cursor.uleb(), cursor);
    else if (code === DW_MACRO.start_file)
      this.macros.push({ kind: 'start_file', line: cursor.uleb(), file: cursor.uleb() });
    else if (code === DW_MACRO.end_file) this.macros.push({ kind: 'end_file' });
    else cursor.fail(`unknown macro operation ${hex(code)}`, cursor.pos - 1);
  }

  /** In every encoding the odd code defines and the even one undefines. */
  private add(code: number, line: number, text: Cursor): void {
    this.macros.push({ kind: code % 2 === 1 ? 'define' : 'undef', line, text: text.cString() });
  }
}

/** A unit's macros with imports expanded, and the line table whose files they name. */
export function readMacros(unit: Unit): { macros: Macro[]; files?: LineHeader } | undefined {
  const { root } = unit;
  const reader = new MacroReader(unit);
  const [modern, old] = [root.number(DW_AT.macros) ?? root.number(DW_AT.GNU_macros), root.number(DW_AT.macro_info)];
  if (modern !== undefined) reader.read(modern);
  else if (old !== undefined) reader.readOld(old);
  else return undefined;
  // A split unit has a line table of its own, which lists only files.
  const hasOwnFiles = unit.skeleton && unit.dwarf.sections.get('.debug_line')?.length;
  return { macros: reader.macros, files: hasOwnFiles ? readLineHeader(unit, 0) : unit.lineHeader };
}
