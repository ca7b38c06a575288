// DWARF that no compiler writes.
import { DW_AT, DW_FORM, DW_TAG, DW_UT } from '../../dist/src/read/dwarf/constants.js';
import { ByteWriter } from '../../dist/writer/bytes.js';

const REFERENCE_SIZES = { ref1: 1, ref2: 2, ref4: 4, ref8: 8, ref_addr: 4 };

/** A value is text, a number, `[form, bytes]`, or `[reference form, an entry's label]`. */
export const entry = (tag, { label, ...attributes } = {}, children = undefined) => ({
  tag,
  label,
  attributes,
  children,
});

export const to = (label) => ['ref4', label];
export const expression = (...bytes) => ['exprloc', [...new ByteWriter().uleb(bytes.length).view(), ...bytes]];
export const littleEndian = (value, size) => new ByteWriter().u64(value).view().subarray(0, size);

function encoded(value, offsets) {
  if (typeof value === 'string') return ['string', Buffer.from(`${value}\0`)];
  if (typeof value === 'number') return ['udata', new ByteWriter().uleb(value).view()];
  const [form, operand] = value;
  return typeof operand === 'string' ? [form, littleEndian(offsets[operand] ?? 0, REFERENCE_SIZES[form])] : value;
}

function write(entries, offsets) {
  const [info, abbrev] = [new ByteWriter(), new ByteWriter()];
  const length = info.beginLength();
  info.u16(5).u8(DW_UT.compile).u8(4).u32(0);
  const pending = [entry('compile_unit', { name: 'hand.c', language: 12, str_offsets_base: 0 }, entries)];
  for (let code = 1; pending.length > 0; code++) {
    const next = pending.pop();
    info.uleb(next ? code : 0);
    if (!next) continue;
    offsets[next.label] = info.length - new ByteWriter().uleb(code).length;
    abbrev.uleb(code).uleb(DW_TAG[next.tag] ?? next.tag);
    abbrev.u8(next.children ? 1 : 0);
    for (const [name, value] of Object.entries(next.attributes)) {
      const [form, bytes] = encoded(value, offsets);
      abbrev.uleb(DW_AT[name] ?? Number(name)).uleb(DW_FORM[form]);
      (form === 'implicit_const' ? abbrev : info).bytes(bytes);
    }
    abbrev.u16(0);
    if (next.children) pending.push(null, ...next.children.toReversed());
  }
  info.endLength(length);
  return { '.debug_info': info.view(), '.debug_abbrev': abbrev.u8(0).view() };
}

/** The sections of one unit of DWARF 5 with these entries under its root. */
export function unitOf(entries) {
  const offsets = {};
  write(entries, offsets);
  return write(entries, offsets);
}
