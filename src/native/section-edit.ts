import { SectionWriter } from '../../writer/section.js';

/** A debug section under edit. It keeps what a relocatable file needs to know of each change. */
export class SectionEdit extends SectionWriter {
  /** The new offsets into sections, as the section's name by the offset's site. */
  readonly offsetSites = new Map<number, string>();
  /** Flat `[from, to)` pairs, where the old relocations no longer apply. */
  readonly overwritten: number[] = [];
  /** Old bytes that stand a second time, and so need their relocations again. */
  readonly repeats: { from: number; to: number; at: number }[] = [];

  overwrite(site: number, bytes: Uint8Array): void {
    this.buffer.set(bytes, site);
    this.overwritten.push(site, site + bytes.length);
  }

  /** Replaces four bytes by a number, or by an offset in the section named `target`. */
  overwriteU32(site: number, value: number, target?: string): void {
    this.patchU32(site, value);
    this.overwritten.push(site, site + 4);
    if (target) this.offsetSites.set(site, target);
  }

  repeat(from: number, to: number): void {
    this.repeats.push({ from, to, at: this.length });
    this.bytes(this.buffer.slice(from, to));
  }
}

/** A file's debug sections, some of them edited. */
export class DebugEdit {
  readonly edited = new Map<string, SectionEdit>();
  readonly removed = new Set<string>();

  /** `original` is as the file has it: with `isLinkable`, before relocation. */
  constructor(
    private readonly original: ReadonlyMap<string, Uint8Array>,
    readonly isLinkable: boolean = false,
    /** Whether the linker may shorten the code. */
    readonly isRelaxable: boolean = false,
  ) {}

  section(name: string): SectionEdit {
    const edit = this.edited.get(name) ?? new SectionEdit().bytes(this.original.get(name) ?? []);
    edit.isLinkable = this.isLinkable;
    this.edited.set(name, edit);
    return edit;
  }

  remove(isUnwanted: (name: string) => boolean): void {
    for (const name of this.original.keys()) if (isUnwanted(name)) this.removed.add(name);
  }

  sections(): Map<string, Uint8Array> {
    const sections = new Map([...this.original].filter(([name]) => !this.removed.has(name)));
    for (const [name, edit] of this.edited) sections.set(name, edit.view());
    return sections;
  }
}
