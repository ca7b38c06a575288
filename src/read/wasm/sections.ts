import { Cursor } from '../cursor.js';
import { InputError } from '../errors.js';
import type { FileOffset } from '../offsets.js';

export const SECTION = {
  custom: 0,
  type: 1,
  import: 2,
  function: 3,
  table: 4,
  memory: 5,
  global: 6,
  export: 7,
  start: 8,
  element: 9,
  code: 10,
  data: 11,
  dataCount: 12,
  tag: 13,
} as const;

export interface Section {
  id: number;
  /** A custom section's name, else empty. */
  name: string;
  /** Where the section's id byte is. */
  header: FileOffset;
  /** Where its contents start, after a custom section's name. */
  start: FileOffset;
  end: FileOffset;
}

const MAGIC = 0x6d736100;
const MODULE_VERSION = 1;
const COMPONENT_LAYER = 1;
const PREAMBLE_SIZE = 8;

export function isWasm(bytes: Uint8Array): boolean {
  return bytes.length >= PREAMBLE_SIZE && new Cursor(bytes, 'file').u32() === MAGIC;
}

export function isComponent(bytes: Uint8Array): boolean {
  return isWasm(bytes) && new Cursor(bytes, 'file', 6).u16() === COMPONENT_LAYER;
}

/** The sections of a module or a component. */
export function readSections(bytes: Uint8Array): Section[] {
  if (!isWasm(bytes)) throw new InputError('not a WebAssembly file: it does not start with \\0asm and a version');
  const cursor = new Cursor(bytes, 'Wasm file', 4);
  const version = cursor.u32();
  if (version !== MODULE_VERSION && !isComponent(bytes)) cursor.fail(`unknown WebAssembly version ${version}`, 4);
  const sections: Section[] = [];
  while (!cursor.done) {
    const header = cursor.pos;
    const id = cursor.u8();
    const size = cursor.uleb();
    if (size > cursor.end - cursor.pos) cursor.fail(`section ${id} is cut short: it claims ${size} bytes`, header);
    const contents = cursor.limit(size);
    const name = id === SECTION.custom ? contents.name() : '';
    sections.push({ id, name, header, start: contents.pos, end: contents.end });
  }
  return sections;
}
