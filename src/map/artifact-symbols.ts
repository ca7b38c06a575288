import { ET, SHT, STT } from '../read/elf/constants.js';
import { isCode, ObjectLayout } from '../read/elf/object-layout.js';
import { ABSOLUTE, type ElfReader, type ElfSymbol } from '../read/elf/reader.js';
import { GLOBAL_DATA } from '../read/elf/relocations.js';
import { hex } from '../read/errors.js';
import type { JsonNode } from './json-node.js';
import { MadeUpSymbols, type SymbolReference, type Symbols, type SymbolValue } from './symbols.js';

/** A way in which the map does not fit the artifact. */
export interface Misfit {
  kind: 'wrong-arch' | 'missing-symbol' | 'ambiguous-symbol' | 'wrong-size' | 'wrong-place';
  path: string;
  message: string;
}

/** Looks a map's symbols up in an ELF file. One that does not fit is noted and made up, so that all are found at once. */
export class ArtifactSymbols implements Symbols {
  readonly misfits: Misfit[] = [];
  readonly isUnlinked: boolean;
  /** For a relocatable file. */
  readonly layout: ObjectLayout | undefined;
  private readonly byName = new Map<string, ElfSymbol[]>();
  private readonly madeUp = new MadeUpSymbols();
  private readonly noted = new Set<string>();
  private cachedSlots: Map<string, number> | undefined = undefined;

  constructor(private readonly elf: ElfReader) {
    this.isUnlinked = elf.fileHeader.type === ET.rel;
    this.layout = this.isUnlinked ? new ObjectLayout(elf) : undefined;
    for (const symbol of elf.symbolTable ? elf.symbols : elf.readDynamicSymbols()) {
      if (symbol.type === STT.file || symbol.type === STT.section) continue;
      // In a linked file, a name may end in a version.
      const name = this.isUnlinked ? symbol.name : symbol.name.replace(/@.*/, '');
      this.add(name, symbol);
      if (name !== symbol.name) this.add(symbol.name, symbol);
    }
  }

  expect(arch: JsonNode): void {
    if (arch.value !== this.elf.arch)
      this.note('wrong-arch', arch, `the artifact is for ${this.elf.arch}, not ${arch.value}`);
  }

  address(node: JsonNode, size?: JsonNode): bigint {
    const { layout } = this;
    const given = node.address();
    if (layout && layout.code.length !== 1) {
      this.note(
        'wrong-place',
        node,
        `the object has ${layout.code.length} sections of code, so an address names nothing: give a symbol`,
      );
      return given;
    }
    const end = Number(given) + (size?.natural() ?? 0);
    const isInside = (start: number, length: number): boolean => given >= start && end <= start + length;
    const fits = layout
      ? isInside(0, layout.code[0].size)
      : this.elf.sections.some((each) => isCode(each) && isInside(each.addr, each.size));
    if (size && !fits) this.note('wrong-place', node, `the artifact has no code from ${hex(given)} to ${hex(end)}`);
    return layout ? given + BigInt(layout.addressOf({ section: layout.code[0].index, value: 0 })) : given;
  }

  code(reference: SymbolReference, size?: number): bigint {
    const symbol = this.find(reference);
    if (!symbol || !this.holdsCode(symbol, reference)) return this.madeUp.code(reference);
    if (size !== undefined) this.checkSize(symbol, reference, size);
    return BigInt((this.layout?.addressOf(symbol) ?? symbol.value) + (reference.offset ?? 0));
  }

  value(reference: SymbolReference): SymbolValue {
    const { node, name } = reference;
    // The loader may bind the name to another file's variable, or to a copy of this one in the executable.
    const slot = this.isUnlinked ? undefined : this.slots.get(name);
    const isAmbiguous = this.named(name).length > 1;
    if (slot !== undefined && !isAmbiguous) return { address: BigInt(slot), isIndirect: true };
    const symbol = this.find(reference);
    if (symbol?.type === STT.tls)
      this.note('wrong-place', node, `"${name}" is thread-local, and so has no one address`);
    else if (symbol?.section === ABSOLUTE && this.elf.fileHeader.type !== ET.exec)
      this.note('wrong-place', node, `"${name}" is an absolute symbol: give its value as a constant`);
    else if (symbol && this.layout) return { address: this.layout.reserve(symbol) };
    else if (symbol?.section) return { address: BigInt(symbol.value) };
    else if (symbol) this.note('missing-symbol', node, `the artifact imports "${name}", and does not define it`);
    return this.madeUp.value(reference);
  }

  /** Where the global offset table holds each variable's address. */
  private get slots(): Map<string, number> {
    if (this.cachedSlots) return this.cachedSlots;
    const { elf } = this;
    const { addr = 0, size = 0 } = elf.section('.got') ?? {};
    const symbols = elf.readDynamicSymbols();
    this.cachedSlots = new Map();
    for (const table of elf.sections) {
      if (table.type !== SHT.rela || elf.sections[table.link]?.type !== SHT.dynsym) continue;
      for (const { offset, type, symbol, addend } of elf.readRelocations(table, symbols)) {
        const isSlot = type === GLOBAL_DATA[elf.arch] && addend === 0 && offset >= addr && offset < addr + size;
        if (isSlot) this.cachedSlots.set(symbol.name, offset);
      }
    }
    return this.cachedSlots;
  }

  private add(name: string, symbol: ElfSymbol): void {
    const others = this.byName.get(name);
    if (others) others.push(symbol);
    else this.byName.set(name, [symbol]);
  }

  /** Two entries for one place are no ambiguity. */
  private named(name: string): ElfSymbol[] {
    const all = this.byName.get(name) ?? [];
    return all.length < 2 ? all : [...new Map(all.map((each) => [`${each.section} ${each.value}`, each])).values()];
  }

  private find({ node, name }: SymbolReference): ElfSymbol | undefined {
    const found = this.named(name);
    if (found.length === 1) return found[0];
    if (found.length > 1)
      this.note('ambiguous-symbol', node, `the artifact has ${found.length} symbols named "${name}"`);
    else
      this.note(
        'missing-symbol',
        node,
        `the ${this.elf.symbolTable ? '' : 'stripped '}artifact has no symbol "${name}"`,
      );
    return undefined;
  }

  private holdsCode({ section }: ElfSymbol, { node, name }: SymbolReference): boolean {
    const holder = this.elf.sections[section];
    if (holder && isCode(holder)) return true;
    if (section === 0) this.note('missing-symbol', node, `the artifact imports "${name}", and does not define it`);
    else this.note('wrong-place', node, `"${name}" is not in a section of code`);
    return false;
  }

  private checkSize(symbol: ElfSymbol, { node, name, offset }: SymbolReference, size: number): void {
    const { addr, size: length } = this.elf.sections[symbol.section];
    const rest = (this.isUnlinked ? 0 : addr) + length - symbol.value;
    const room = Math.min(symbol.size || rest, rest);
    if (offset === undefined && symbol.size > 0 && symbol.size !== size) {
      const mayBeRelaxed = this.elf.arch === 'riscv64' && !this.isUnlinked && symbol.size < size;
      const advice = mayBeRelaxed ? '. If the linker has relaxed it, attach to the object' : '';
      this.note('wrong-size', node, `"${name}" has ${symbol.size} bytes, but the map says ${size}${advice}`);
    } else if ((offset ?? 0) + size > room) {
      this.note('wrong-size', node, `"${name}" has room for ${room} bytes, but the map needs ${(offset ?? 0) + size}`);
    }
  }

  /** A symbol that every function's values name is noted once. */
  private note(kind: Misfit['kind'], { path }: JsonNode, message: string): void {
    if (!this.noted.has(message)) this.misfits.push({ kind, path, message });
    this.noted.add(message);
  }
}
