// Takes Wasm files apart and puts them together, for tests that need a file that no tool here writes.
import { readSections } from '../../dist/src/read/wasm/sections.js';
import { ByteWriter } from '../../dist/writer/bytes.js';

const MODULE_PREAMBLE = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const COMPONENT_PREAMBLE = [0, 0x61, 0x73, 0x6d, 0x0d, 0, 1, 0];

/** Text or bytes with the length in front. */
export function sized(contents) {
  const bytes = typeof contents === 'string' ? Buffer.from(contents) : contents;
  return new ByteWriter().uleb(bytes.length).bytes(bytes).view();
}

/** `{ id, name, data }` for each section. */
export const sectionsOf = (bytes) =>
  readSections(bytes).map(({ id, name, start, end }) => ({ id, name, data: bytes.subarray(start, end) }));

export function wasmFile(sections, preamble = MODULE_PREAMBLE) {
  const out = new ByteWriter().bytes(preamble);
  for (const { id = 0, name, data } of sections) {
    const label = id === 0 ? sized(name) : [];
    out
      .u8(id)
      .uleb(label.length + data.length)
      .bytes(label)
      .bytes(data);
  }
  return out.view();
}

export const componentOf = (modules) =>
  wasmFile(
    modules.map((data) => ({ id: 1, data })),
    COMPONENT_PREAMBLE,
  );

/** The module with these custom sections added or replaced; `null` removes one. */
export function withSections(bytes, changes) {
  const kept = sectionsOf(bytes).filter(({ name }) => !(name in changes));
  const added = Object.entries(changes).flatMap(([name, data]) => (data ? [{ name, data }] : []));
  return wasmFile([...kept, ...added]);
}

export const withoutDwarf = (bytes) => wasmFile(sectionsOf(bytes).filter(({ name }) => !name.startsWith('.debug_')));
