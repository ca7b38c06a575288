// Joins a module and its additions. Everything outside the code that names a function gets the new index.
import { ByteWriter } from '../../../../writer/bytes.js';
import type { Cursor } from '../../../read/cursor.js';
import { readConstant } from '../../../read/wasm/constant.js';
import type { WasmModule } from '../../../read/wasm/module.js';
import { SECTION } from '../../../read/wasm/sections.js';
import { readValueType } from '../../../read/wasm/types.js';
import { editModule, type SectionEdits, writeSized } from '../../../wasm/edit-module.js';
import { type Additions, EXTERNAL, writeName } from './additions.js';

/** These would describe code that is no longer there. */
const OUTDATED = /^(\.debug_|reloc\.|metadata\.code\.|(name|linking|external_debug_info|sourceMappingURL|build_id)$)/;
const ELEMENT = { notActive: 1, hasTableIndex: 2, hasExpressions: 4 };
const HAS_INITIAL_ELEMENT = 0x40;
const LIMITS = { hasMaximum: 1, hasPageSize: 8 };
const FUNCTION_NAMES = 1;

export interface Linking {
  bodies: Uint8Array[];
  /** The new index for a use of one of the module's functions. */
  target(index: number): number;
  /** By these pages the maximum of the first memory rises. */
  addedPages: number;
  keepsStart: boolean;
}

/** Copies a section while it is read, with some numbers replaced. */
class Copier {
  readonly out = new ByteWriter();
  private copied: number;

  constructor(
    readonly cursor: Cursor,
    private readonly target: Linking['target'],
  ) {
    this.copied = cursor.pos;
  }

  replace(change: (value: number) => number, start: number = this.cursor.pos): void {
    this.out.copy(this.cursor.bytes, this.copied, start);
    this.cursor.pos = start;
    this.out.uleb(change(this.cursor.uleb()));
    this.copied = this.cursor.pos;
  }

  function(): void {
    this.replace(this.target);
  }

  constant(): void {
    readConstant(this.cursor, (operand) => this.replace(this.target, operand));
  }

  finish(): ByteWriter {
    return this.out.copy(this.cursor.bytes, this.copied, this.cursor.end);
  }
}

/** Reads one item of each section (core specification, 5.5). */
const ITEMS: Record<number, (copier: Copier, position: number, linking: Linking) => void> = {
  [SECTION.table](copier) {
    const { cursor } = copier;
    const hasInitialElement = cursor.bytes[cursor.pos] === HAS_INITIAL_ELEMENT;
    if (hasInitialElement) cursor.skip(2);
    readValueType(cursor);
    for (let left = 1 + (cursor.u8() & LIMITS.hasMaximum); left > 0; left--) cursor.uleb();
    if (hasInitialElement) copier.constant();
  },
  [SECTION.memory](copier, position, { addedPages }) {
    if (position > 0 || addedPages === 0) return;
    const flags = copier.cursor.u8();
    copier.cursor.uleb();
    if (flags & LIMITS.hasMaximum) copier.replace((pages) => Math.min(pages + addedPages, 2 ** 16));
  },
  [SECTION.global](copier) {
    readValueType(copier.cursor);
    copier.cursor.u8();
    copier.constant();
  },
  [SECTION.export](copier) {
    copier.cursor.name();
    if (copier.cursor.u8() === EXTERNAL.function) copier.function();
    else copier.cursor.uleb();
  },
  [SECTION.element](copier) {
    const { cursor } = copier;
    const flags = cursor.uleb();
    const isActive = !(flags & ELEMENT.notActive);
    if (isActive && flags & ELEMENT.hasTableIndex) cursor.uleb();
    if (isActive) copier.constant();
    if (flags & (ELEMENT.notActive | ELEMENT.hasTableIndex))
      flags & ELEMENT.hasExpressions ? readValueType(cursor) : cursor.u8();
    cursor.vector(() => (flags & ELEMENT.hasExpressions ? copier.constant() : copier.function()));
  },
};

function extended(id: number, added: Additions, linking: Linking): Uint8Array | null {
  const cursor = added.module.open(id);
  const items = added.section(id);
  const count = cursor?.uleb() ?? 0;
  const out = new ByteWriter().uleb(count + items.count);
  if (cursor) {
    const copier = new Copier(cursor, linking.target);
    for (let position = 0; position < count; position++) ITEMS[id]?.(copier, position, linking);
    out.bytes(copier.finish().view());
  }
  return count + items.count > 0 ? out.bytes(items.out.view()).view() : null;
}

function nameSection(names: [index: number, name: string][]): Uint8Array {
  const list = new ByteWriter().uleb(names.length);
  for (const [index, name] of names.sort(([a], [b]) => a - b)) writeName(list.uleb(index), name);
  return writeSized(writeName(new ByteWriter(), 'name').u8(FUNCTION_NAMES), list.view()).view();
}

export function link(added: Additions, linking: Linking): Uint8Array<ArrayBuffer> {
  const { module } = added;
  const [first, ...others] = added.finishFunctions();
  const own = module.bodies.map(({ index }, at) => ({ type: module.functionTypes[index], body: linking.bodies[at] }));
  const functions = [first, ...own, ...others];
  const [declarations, code] = [256, 4 * module.code.length].map((size) => new ByteWriter(size).uleb(functions.length));
  for (const { type, body } of functions) {
    declarations.uleb(type);
    writeSized(code, body);
  }
  const start = linking.keepsStart ? module.open(SECTION.start)?.uleb() : undefined;
  const { type, table, memory, global, element } = SECTION;
  const edits: SectionEdits = new Map([
    ...[type, SECTION.import, table, memory, global, SECTION.export, element].map((id): [number, Uint8Array | null] => [
      id,
      extended(id, added, linking),
    ]),
    [SECTION.function, declarations.view()],
    [SECTION.start, start === undefined ? null : new ByteWriter().uleb(linking.target(start)).view()],
    [SECTION.code, code.view()],
    [SECTION.custom, nameSection(namesOf(module, added, [first, ...others]))],
  ]);
  const sections = module.sections.filter(({ name }) => !OUTDATED.test(name));
  return editModule({ bytes: module.bytes, sections }, edits);
}

function namesOf(module: WasmModule, added: Additions, helpers: { name: string; index: number }[]): [number, string][] {
  const own = [...module.names.functions].filter(([index]) => index < module.functionTypes.length);
  return [
    ...own.map(([index, name]): [number, string] => [added.renumbered(index), name]),
    ...helpers.map(({ index, name }): [number, string] => [index, `redwarf.${name}`]),
  ];
}
