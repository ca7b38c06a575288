import { DW_UT } from '../src/read/dwarf/constants.js';
import { AbbreviationWriter, type Shape } from './abbreviations.js';
import type { ElfSymbol } from './elf.js';
import { SectionWriter } from './section.js';

export interface DebugSection {
  name: string;
  bytes: Uint8Array;
  /** The offsets of the 8-byte addresses that move with the image. */
  addressSites: number[];
}

const VERSION = 5;

/** The DWARF 5 sections being written. Offsets between them are final; only addresses may need relocating. */
export class DebugOutput {
  readonly info: SectionWriter;
  readonly abbreviations: AbbreviationWriter;
  readonly str: SectionWriter;
  readonly line: SectionWriter;
  /** One for each function, cold part and stub that the sections describe. */
  readonly symbols: ElfSymbol[] = [];
  private readonly writers = new Map<string, SectionWriter>();
  private readonly strings = new Map<string, number>();
  /** Where the contents of each list section's one table start. */
  private readonly listTables = new Map<SectionWriter, number>();
  private origin = 0n;

  /** New data follows the `existing` sections of the same name, which stay valid. */
  constructor(
    private readonly existing: ReadonlyMap<string, Uint8Array> = new Map(),
    /** See `SectionWriter.isLinkable`. */
    readonly isLinkable: boolean = false,
    private readonly addressSize: number = 8,
  ) {
    this.info = this.section('.debug_info');
    this.abbreviations = new AbbreviationWriter(this.section('.debug_abbrev'));
    this.str = this.section('.debug_str');
    this.line = this.section('.debug_line');
  }

  section(name: string): SectionWriter {
    let writer = this.writers.get(name);
    if (!writer) {
      writer = new SectionWriter().bytes(this.existing.get(name) ?? []);
      writer.origin = this.origin;
      writer.isLinkable = this.isLinkable;
      writer.addressSize = this.addressSize;
      this.writers.set(name, writer);
    }
    return writer;
  }

  /** `.debug_rnglists` or `.debug_loclists`, with a table header in place. */
  lists(name: '.debug_rnglists' | '.debug_loclists'): SectionWriter {
    const writer = this.section(name);
    if (!this.listTables.has(writer)) {
      this.listTables.set(writer, writer.beginLength());
      writer.u16(VERSION).u8(this.addressSize).u8(0).u32(0);
    }
    return writer;
  }

  /** See `SectionWriter.origin`. */
  setOrigin(origin: bigint): void {
    this.origin = origin;
    for (const writer of this.writers.values()) writer.origin = origin;
  }

  /** The `.debug_str` offset of a text. */
  string(text: string): number {
    let offset = this.strings.get(text);
    if (offset === undefined) {
      offset = this.str.length;
      this.str.cString(text);
      this.strings.set(text, offset);
    }
    return offset;
  }

  /** Writes a compile unit's header and returns the unit's offset. */
  beginUnit(): number {
    const start = this.info.length;
    this.info.u32(0).u16(VERSION).u8(DW_UT.compile).u8(this.addressSize).u32(this.abbreviations.offset);
    return start;
  }

  endUnit(start: number): void {
    this.info.endLength(start + 4);
  }

  /** Starts an entry; its attributes follow on the returned writer. */
  entry(shape: Shape): SectionWriter {
    return this.info.uleb(this.abbreviations.codeOf(shape));
  }

  /** Lists a unit's code in `.debug_aranges`. `ranges` is flat `[from, to)` pairs. */
  addressRanges(unitStart: number, ranges: readonly number[]): void {
    const section = this.section('.debug_aranges');
    const start = section.beginLength();
    section.u16(2).u32(unitStart).u8(this.addressSize).u8(0).u32(0);
    for (let i = 0; i < ranges.length; i += 2) section.address(ranges[i]).word(ranges[i + 1] - ranges[i]);
    section.word(0).word(0).endLength(start);
  }

  /** Every section that has new data, existing bytes included. */
  sections(): DebugSection[] {
    for (const [writer, start] of this.listTables) writer.endLength(start);
    return [...this.writers]
      .filter(([name, writer]) => writer.length > (this.existing.get(name)?.length ?? 0))
      .map(([name, writer]) => ({ name, bytes: writer.view(), addressSites: writer.addressSites }));
  }
}
