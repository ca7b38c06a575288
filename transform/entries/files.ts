import { DW_AT } from '../../src/read/dwarf/constants.js';
import type { LineHeader } from '../../src/read/dwarf/line-header.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { hex, unlessDamaged } from '../../src/read/errors.js';
import type { LineWriter, SourceFile } from '../../writer/lines.js';
import type { Job } from '../job.js';
import type { TransformOptions } from '../options.js';
import { isAbsolutePath, remapDirectory, remapPath } from '../paths.js';
import { NAMELESS_UNIT } from '../workarounds/gdb.js';

/** A root attribute, which a split unit may leave to its skeleton. */
export function rootString(unit: Unit | undefined, name: number): string | undefined {
  return unit && (unlessDamaged(() => unit.root.string(name)) ?? rootString(unit.skeleton, name));
}

export function compilationDirectory(unit: Unit | undefined, { prefixMap }: TransformOptions): string {
  return remapDirectory(rootString(unit, DW_AT.comp_dir) ?? '', prefixMap);
}

export function unitName(unit: Unit, { prefixMap }: TransformOptions): string {
  const name = remapPath(rootString(unit, DW_AT.name) ?? '', prefixMap, rootString(unit, DW_AT.comp_dir));
  return name || NAMELESS_UNIT;
}

/** A file as an output unit with the compilation directory `unitDirectory` should list it. */
export function sourceFile(
  header: LineHeader,
  index: number,
  unitDirectory: string,
  options: TransformOptions,
): SourceFile | undefined {
  const file = header.files[index];
  if (!file) return undefined;
  const { name, md5, source } = file;
  const base = rootString(header.unit, DW_AT.comp_dir) ?? header.directories[0] ?? '';
  const own = file.directory === 0 || isAbsolutePath(name) ? '' : (header.directories[file.directory] ?? '');
  let path = remapPath(own ? `${own.replace(/[\\/]$/, '')}/${name}` : name, options.prefixMap, base);
  const mappedBase = remapDirectory(base, options.prefixMap);
  if (!isAbsolutePath(path) && mappedBase && mappedBase !== unitDirectory) path = `${mappedBase}/${path}`;
  return { directory: '', name: path, md5, source };
}

/** Renumbers one input unit's files into an output unit's table, as they are used. */
export class SourceFiles {
  private readonly indices: number[] = [];
  private header: LineHeader | null | undefined = undefined;

  constructor(
    private readonly unit: Unit,
    private readonly job: Job,
    private readonly lines: LineWriter,
    private readonly directory: string,
  ) {}

  /** 0 if there is no such file. */
  indexOf(index: number): number {
    this.indices[index] ??= this.add(index);
    return this.indices[index];
  }

  private add(index: number): number {
    const { unit } = this;
    const { ledger, options } = this.job;
    if (this.header === undefined) this.header = ledger.tolerate(() => unit.lineHeader) ?? null;
    const file = this.header && sourceFile(this.header, index, this.directory, options);
    if (file) return this.lines.fileIndex(file);
    if (this.header && index !== 0) ledger.lose('damaged', `the unit at ${hex(unit.offset)} has no file ${index}`);
    return 0;
  }
}
