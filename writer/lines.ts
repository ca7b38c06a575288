import { DW_FORM, DW_LNCT, DW_LNE, DW_LNS } from '../src/read/dwarf/constants.js';
import type { ByteWriter } from './bytes.js';
import { SectionWriter } from './section.js';

export const LINE_FLAG = { statement: 1, prologueEnd: 2, epilogueBegin: 4 } as const;

export interface SourceFile {
  /** Empty for the compilation directory. */
  directory: string;
  name: string;
  md5?: Uint8Array;
  source?: string;
}

const LINE_BASE = -5;
const LINE_RANGE = 14;
const OPERAND_COUNTS = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const OPCODE_BASE = OPERAND_COUNTS.length + 1;

export function writeDiscriminator(program: ByteWriter, discriminator: number): void {
  const start = program.u8(0).u8(0).length;
  program.u8(DW_LNE.set_discriminator).uleb(discriminator);
  program.buffer[start - 1] = program.length - start;
}

/** One unit's line table. The program is collected first, because the header lists the files that it turns out to use. */
export class LineWriter {
  private readonly program = new SectionWriter();
  private readonly files: SourceFile[] = [];
  private readonly fileIndices = new Map<string, number>();
  private sequenceStart = 0;
  private offset = 0;
  private file = 1;
  private line = 1;
  private column = 0;
  private isStatement = true;

  constructor(
    private readonly section: SectionWriter,
    private readonly compilationDirectory: string,
    primary: SourceFile,
  ) {
    this.program.origin = section.origin;
    this.program.addressSize = section.addressSize;
    // DWARF 5 puts the primary file at 0, but older readers count from 1, so it stands at both.
    this.files.push(primary);
    this.fileIndex(primary);
  }

  fileIndex(file: SourceFile): number {
    const key = `${file.directory}\0${file.name}`;
    let index = this.fileIndices.get(key);
    if (index === undefined) {
      index = this.files.push(file) - 1;
      this.fileIndices.set(key, index);
    }
    return index;
  }

  beginSequence(address: number): void {
    this.sequenceStart = address;
    this.moveTo(0);
  }

  /** Gives the next row an address of its own, where others are steps from the row before. */
  private moveTo(offset: number): void {
    const address = this.sequenceStart + offset;
    this.offset = offset;
    this.program
      .u8(0)
      .u8(1 + this.section.addressSize)
      .u8(DW_LNE.set_address)
      .address(address);
  }

  /** Sets the position that the next row has. */
  position(file: number, column: number, discriminator: number): void {
    const { program } = this;
    if (file !== this.file) program.u8(DW_LNS.set_file).uleb(file);
    if (column !== this.column) program.u8(DW_LNS.set_column).uleb(column);
    this.file = file;
    this.column = column;
    if (discriminator !== 0) writeDiscriminator(program, discriminator);
  }

  /** For a row with no line, which keeps the file before it. */
  clearPosition(): void {
    this.position(this.file, 0, 0);
  }

  /** Adds a row. `offset` counts from the sequence's start, and `flags` are `LINE_FLAG` bits. */
  row(offset: number, line: number, flags: number): void {
    const { program } = this;
    if (this.isStatement !== ((flags & LINE_FLAG.statement) !== 0)) {
      this.isStatement = !this.isStatement;
      program.u8(DW_LNS.negate_stmt);
    }
    if (flags & LINE_FLAG.prologueEnd) program.u8(DW_LNS.set_prologue_end);
    if (flags & LINE_FLAG.epilogueBegin) program.u8(DW_LNS.set_epilogue_begin);
    let lineStep = line - this.line;
    if (lineStep < LINE_BASE || lineStep >= LINE_BASE + LINE_RANGE) {
      program.u8(DW_LNS.advance_line).sleb(lineStep);
      lineStep = 0;
    }
    if (this.section.isLinkable && offset !== this.offset) this.moveTo(offset);
    const special = lineStep - LINE_BASE + OPCODE_BASE;
    const step = offset - this.offset;
    if (special + step * LINE_RANGE <= 255) program.u8(special + step * LINE_RANGE);
    else program.u8(DW_LNS.advance_pc).uleb(step).u8(special);
    this.offset = offset;
    this.line = line;
  }

  endSequence(offset: number): void {
    if (this.section.isLinkable) this.moveTo(offset);
    else this.program.u8(DW_LNS.advance_pc).uleb(offset - this.offset);
    this.program.u8(0).u8(1).u8(DW_LNE.end_sequence);
    this.offset = this.column = 0;
    this.file = this.line = 1;
    this.isStatement = true;
  }

  /** Writes the table at the section's end. */
  finish(): void {
    const { section } = this;
    const table = section.beginLength();
    const header = section.u16(5).u8(section.addressSize).u8(0).beginLength();
    section.bytes([1, 1, 1, LINE_BASE & 0xff, LINE_RANGE, OPCODE_BASE, ...OPERAND_COUNTS]);
    this.writeFiles(this.writeDirectories());
    section.endLength(header);
    section.append(this.program).endLength(table);
  }

  private writeDirectories(): Map<string, number> {
    const indices = new Map([['', 0]]);
    for (const { directory } of this.files) if (!indices.has(directory)) indices.set(directory, indices.size);
    this.section.bytes([1, DW_LNCT.path, DW_FORM.string]).uleb(indices.size);
    for (const directory of indices.keys()) this.section.cString(directory || this.compilationDirectory);
    return indices;
  }

  private writeFiles(directories: Map<string, number>): void {
    const { section, files } = this;
    const hasMd5 = files.every(({ md5 }) => md5);
    const hasSource = files.some(({ source }) => source);
    section.bytes([
      2 + Number(hasMd5) + Number(hasSource),
      DW_LNCT.path,
      DW_FORM.string,
      DW_LNCT.directory_index,
      DW_FORM.udata,
    ]);
    if (hasMd5) section.u8(DW_LNCT.MD5).u8(DW_FORM.data16);
    if (hasSource) section.uleb(DW_LNCT.LLVM_source).u8(DW_FORM.string);
    section.uleb(files.length);
    for (const { directory, name, md5, source } of files) {
      section.cString(name).uleb(directories.get(directory) ?? 0);
      if (hasMd5 && md5) section.bytes(md5);
      if (hasSource) section.cString(source ?? '');
    }
  }
}
