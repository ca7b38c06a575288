import { DW_FORM, DW_LNCT, DW_LNE, DW_LNS } from '../../src/read/dwarf/constants.js';
import { ByteWriter } from '../../writer/bytes.js';
import type { Position, SyntheticFunction, SyntheticUnit } from './model.js';

const OPERAND_COUNTS = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];

/** A DWARF 5 line table with Wasm addresses. Only our own reader sees it, so it is not packed. */
export class LineProgram {
  private readonly out = new ByteWriter();
  private readonly start: number;

  constructor(files: SyntheticUnit['files']) {
    const { out } = this;
    this.start = out.beginLength();
    const header = out.u16(5).u8(4).u8(0).beginLength();
    out.bytes([1, 1, 1, 0, 1, OPERAND_COUNTS.length + 1, ...OPERAND_COUNTS]);
    out.bytes([1, DW_LNCT.path, DW_FORM.string, 1]).cString('');
    out.bytes([2, DW_LNCT.path, DW_FORM.string]).uleb(DW_LNCT.LLVM_source).u8(DW_FORM.string).uleb(files.length);
    for (const { path, text = '' } of files) out.cString(path).cString(text);
    out.endLength(header);
  }

  /** A statement starts where the line changes: a line of nested expressions is then one step and one breakpoint. */
  add({ body, declaration, rows }: SyntheticFunction): void {
    const { out } = this;
    let [address, line, file, statement] = [body.start, 1, -1, true];
    const row = (offset: number, at: Position, starts: boolean): void => {
      if (offset !== address) out.u8(DW_LNS.advance_pc).uleb(offset - address);
      if (at.line !== line) out.u8(DW_LNS.advance_line).sleb(at.line - line);
      if (at.file !== file) out.u8(DW_LNS.set_file).uleb(at.file);
      if (starts !== statement) out.u8(DW_LNS.negate_stmt);
      out.u8(DW_LNS.set_column).uleb(at.column).u8(DW_LNS.copy);
      [address, line, file, statement] = [offset, at.line, at.file, starts];
    };
    out.bytes([0, 5, DW_LNE.set_address]).u32(address);
    row(address, declaration, true);
    out.u8(DW_LNS.set_prologue_end);
    for (const next of rows) {
      const starts = next === rows[0] || next.startsLoop || next.line !== line || next.file !== file;
      row(next.offset, next, starts && next.line > 0);
    }
    out.u8(DW_LNS.advance_pc).uleb(body.end - address);
    out.bytes([0, 1, DW_LNE.end_sequence]);
  }

  finish(): Uint8Array {
    this.out.endLength(this.start);
    return this.out.view();
  }
}
