import type { Cursor } from '../cursor.js';
import { DW_AT, DW_FORM, DW_LNCT } from './constants.js';
import { classOf, layoutOf, readInitialLength, readValue } from './forms.js';
import type { Unit } from './unit.js';

export interface LineFile {
  name: string;
  /** An index into `directories`. */
  directory: number;
  md5?: Uint8Array;
  /** The file's text, where the producer embedded it. */
  source?: string;
}

export interface LineHeader {
  /** The unit that names this table; for a split unit, the skeleton. */
  unit: Unit;
  /** The first is the compilation directory, in every version. */
  directories: string[];
  /** Indexed as rows and `DW_AT_decl_file` count: before DWARF 5 there is no file 0. */
  files: (LineFile | undefined)[];
  minimumInstructionLength: number;
  defaultIsStatement: boolean;
  lineBase: number;
  lineRange: number;
  opcodeBase: number;
  operandCounts: Uint8Array;
  /** Where the program is in `.debug_line`. */
  programStart: number;
  programEnd: number;
}

/** DWARF 5, section 6.2.4: a table whose columns are described first. */
function readDescribedTable(cursor: Cursor, unit: Unit, offsetSize: number): LineFile[] {
  const encoding = { version: 5, addressSize: unit.addressSize, offsetSize };
  const columns = Array.from({ length: cursor.u8() }, () => ({ content: cursor.uleb(), form: cursor.uleb() }));
  return cursor.vector(() => {
    const file: LineFile = { name: '', directory: 0 };
    for (const { content, form } of columns) {
      if (classOf(form) === 'string') {
        const inline = form === DW_FORM.string;
        const text = (inline ? cursor : unit.stringCursor(form, readValue(cursor, layoutOf(form, encoding)))).cString();
        if (content === DW_LNCT.path) file.name = text;
        else if (content === DW_LNCT.LLVM_source && text) file.source = text;
      } else if (content === DW_LNCT.MD5 && form === DW_FORM.data16) file.md5 = cursor.take(16);
      else if (content === DW_LNCT.directory_index) file.directory = readValue(cursor, layoutOf(form, encoding));
      else readValue(cursor, layoutOf(form, encoding));
    }
    return file;
  });
}

export function readOldFile(cursor: Cursor, name: string): LineFile {
  const directory = cursor.uleb();
  cursor.uleb();
  cursor.uleb();
  return { name, directory };
}

function readOldTables(cursor: Cursor, unit: Unit): Pick<LineHeader, 'directories' | 'files'> {
  const directories = [unit.root.string(DW_AT.comp_dir) ?? ''];
  for (let name = cursor.cString(); name; name = cursor.cString()) directories.push(name);
  const files: LineHeader['files'] = [undefined];
  for (let name = cursor.cString(); name; name = cursor.cString()) files.push(readOldFile(cursor, name));
  return { directories, files };
}

export function readLineHeader(unit: Unit, offset: number): LineHeader {
  const { contents: table, offsetSize } = readInitialLength(unit.open('.debug_line', offset));
  const version = table.u16();
  if (version < 2 || version > 5) table.fail(`unknown line table version ${version}`, offset);
  if (version === 5) table.skip(2);
  const cursor = table.limit(table.uint(offsetSize));
  const minimumInstructionLength = cursor.u8();
  if (version >= 4) cursor.u8();
  const defaultIsStatement = cursor.u8() !== 0;
  const lineBase = cursor.i8();
  const lineRange = cursor.u8() || cursor.fail('the line range is zero', cursor.pos - 1);
  const opcodeBase = cursor.u8();
  const operandCounts = cursor.take(opcodeBase - 1);
  const tables =
    version < 5
      ? readOldTables(cursor, unit)
      : {
          directories: readDescribedTable(cursor, unit, offsetSize).map(({ name }) => name),
          files: readDescribedTable(cursor, unit, offsetSize),
        };
  const parameters = { minimumInstructionLength, defaultIsStatement, lineBase, lineRange, opcodeBase, operandCounts };
  return { unit, ...tables, ...parameters, programStart: table.pos, programEnd: table.end };
}

export function isAbsolutePath(path: string): boolean {
  return /^([\\/]|[A-Za-z]:[\\/]|[A-Za-z][\w+.-]+:\/\/)/.test(path);
}

export function joinPath(directory: string, name: string): string {
  if (directory === '' || isAbsolutePath(name)) return name;
  return /[\\/]$/.test(directory) ? directory + name : `${directory}/${name}`;
}

/** A file's path with its directory and the compilation directory. */
export function filePath({ directories, files }: LineHeader, index: number): string | undefined {
  const file = files[index];
  if (!file) return undefined;
  const path = joinPath(directories[file.directory] ?? '', file.name);
  return file.directory === 0 ? path : joinPath(directories[0] ?? '', path);
}
