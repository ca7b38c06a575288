// Runs a module with a call to us before each point, and so learns the order in which its rows execute.
import { readFileSync } from 'node:fs';
import leb from 'leb128';
import { instantiate } from '../instantiate.js';

const signed = (number) => leb.signed.encode(number);
const unsigned = (number) => leb.unsigned.encode(number);
const sized = (parts) => {
  const bytes = Buffer.concat(parts);
  return Buffer.concat([unsigned(bytes.length), bytes]);
};
const bytesOf = (hex) => Buffer.from(hex.replaceAll(' ', ''), 'hex');

const SECTION_IDS = { Type: 1, Import: 2, Function: 3, Table: 4, Memory: 5, Global: 6, Export: 7, Start: 8 };
Object.assign(SECTION_IDS, { Elem: 9, Code: 10, Data: 11, DataCount: 12 });
/** A module that exports the function that it imports, which makes it fit for a table. */
const WRAPPER = '0061736d 01000000 0105 01 60017f00 0207 01 0161 0166 0000 0705 01 0166 0000';

/** The probes call through a table of their own, so that no function's index moves. */
function instrument(bytes, { sections, bodies }) {
  const contents = Object.fromEntries(sections.map(({ name, start, end }) => [name, bytes.subarray(start, end)]));
  const append = (name, item) => {
    const count = Number(leb.unsigned.decode(contents[name]));
    const items = contents[name].subarray(contents[name].findIndex((byte) => byte < 0x80) + 1);
    contents[name] = Buffer.concat([unsigned(count + 1), items, item]);
    return unsigned(count);
  };
  const type = append('Type', bytesOf('60 01 7f 00'));
  const table = append('Table', bytesOf('70 00 01'));
  append('Export', Buffer.concat([sized([Buffer.from('probe')]), bytesOf('01'), table]));
  const call = Buffer.concat([bytesOf('41 00 11'), type, table]);
  const probed = bodies.map(({ start, end, first, points }) => {
    const places = [first, ...points.slice(1).map(({ address }) => address), end];
    const parts = points.flatMap(({ id }, i) => [
      ...[Buffer.of(0x41), signed(id), call],
      contents.Code.subarray(places[i], places[i + 1]),
    ]);
    return sized([contents.Code.subarray(start, first), ...parts]);
  });
  contents.Code = Buffer.concat([unsigned(bodies.length), ...probed]);
  const kept = sections.filter(({ name }) => name in SECTION_IDS);
  const rest = kept.flatMap(({ name }) => [Buffer.of(SECTION_IDS[name]), sized([contents[name]])]);
  return Buffer.concat([bytes.subarray(0, 8), ...rest]);
}

/** The points that ran, in order; and each change of the four bytes at `watched`, with the position after it. */
export function traceModule(modulePath, outline, watched) {
  const { exports, memory, start } = instantiate(instrument(readFileSync(modulePath), outline));
  const [order, changes] = [[], []];
  const read = () => new DataView(memory.buffer).getUint32(watched, true);
  let value = read();
  const f = (id) => {
    if (outline.points[id].follows && read() !== value) {
      value = read();
      changes.push({ position: order.length, value });
    }
    order.push(id);
  };
  exports.probe.set(0, new WebAssembly.Instance(new WebAssembly.Module(bytesOf(WRAPPER)), { a: { f } }).exports.f);
  start();
  return { order, changes };
}
