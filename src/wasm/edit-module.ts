import { ByteWriter, joined } from '../../writer/bytes.js';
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

type Edited = Pick<WasmModule, 'bytes' | 'sections'>;

/** The parts of the module with some sections replaced, added or removed. A custom section (id 0) is added at the end. */
export function editedParts(module: Edited, edits: SectionEdits): Uint8Array[] {
  const parts = [module.bytes.subarray(0, PREAMBLE_SIZE)];
  const rank = (id: number): number => (id === SECTION.custom ? ORDER.length : ORDER.indexOf(id));
  const pending = [...edits].sort(([a], [b]) => rank(b) - rank(a));
  const addUpTo = (limit: number): void => {
    for (let last = pending.at(-1); last && rank(last[0]) <= limit; last = pending.at(-1)) {
      const [id, contents] = last;
      const header = new ByteWriter().u8(id === EARLY_CUSTOM ? SECTION.custom : id);
      if (contents) parts.push(header.uleb(contents.length).view(), contents);
      pending.pop();
    }
  };
  for (const { id, header, end } of module.sections) {
    if (id !== SECTION.custom) addUpTo(rank(id));
    if (id === SECTION.custom || !edits.has(id)) parts.push(module.bytes.subarray(header, end));
  }
  addUpTo(ORDER.length);
  return parts;
}

export const editModule = (module: Edited, edits: SectionEdits): Uint8Array<ArrayBuffer> =>
  joined(editedParts(module, edits));
