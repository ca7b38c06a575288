import { ByteWriter } from '../../writer/bytes.js';
import type { WasmModule } from '../read/wasm/module.js';
import { SECTION } from '../read/wasm/sections.js';

/** New contents by section id; `null` removes the section. */
export type SectionEdits = Map<number, Uint8Array | null>;

/** Stands for the id of a custom section that follows the function section. */
export const EARLY_CUSTOM = -1;

const PREAMBLE_SIZE = 8;
const { type, table, memory, tag, global, start, element, dataCount, code, data } = SECTION;
const ORDER: number[] = [
  ...[type, SECTION.import, SECTION.function, EARLY_CUSTOM, table, memory, tag, global],
  ...[SECTION.export, start, element, dataCount, code, data],
];

export function writeSized(out: ByteWriter, bytes: Uint8Array): ByteWriter {
  return out.uleb(bytes.length).bytes(bytes);
}

/** The module with some sections replaced, added or removed. A custom section (id 0) is added at the end. */
export function editModule(
  module: Pick<WasmModule, 'bytes' | 'sections'>,
  edits: SectionEdits,
): Uint8Array<ArrayBuffer> {
  const out = new ByteWriter(2 * module.bytes.length).copy(module.bytes, 0, PREAMBLE_SIZE);
  const rank = (id: number): number => (id === SECTION.custom ? ORDER.length : ORDER.indexOf(id));
  const pending = [...edits].sort(([a], [b]) => rank(b) - rank(a));
  const writeUpTo = (limit: number): void => {
    for (let last = pending.at(-1); last && rank(last[0]) <= limit; last = pending.at(-1)) {
      const [id, contents] = last;
      if (contents) writeSized(out.u8(id === EARLY_CUSTOM ? SECTION.custom : id), contents);
      pending.pop();
    }
  };
  for (const { id, header, end } of module.sections) {
    if (id !== SECTION.custom) writeUpTo(rank(id));
    if (id === SECTION.custom || !edits.has(id)) out.copy(module.bytes, header, end);
  }
  writeUpTo(ORDER.length);
  return out.view() as Uint8Array<ArrayBuffer>;
}
