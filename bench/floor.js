// The least that a translator in Node could do: decode every entry, line row and list of a module, and write each out
// again unchanged. It takes sections and abbreviations from our readers, and checks nothing.
import { readFileSync } from 'node:fs';
import { DW_LNS } from '../dist/src/read/dwarf/constants.js';
import { LAYOUT } from '../dist/src/read/dwarf/forms.js';
import { loadDebugInfo } from '../dist/src/read/dwarf/load.js';
import { WasmModule } from '../dist/src/read/wasm/module.js';

const file = readFileSync(process.argv[2]);
const start = performance.now();
const { units } = loadDebugInfo(new WasmModule(file), {});
const { sections } = units[0].dwarf;
if (units.some(({ version }) => version > 4)) throw new Error('the floor reads the lists of DWARF 4 and earlier');
const out = new Uint8Array([...sections.values()].reduce((size, { length }) => size + length, 0));
let bytes;
let at = 0;
let written = 0;

function copyFixed(size) {
  let value = 0;
  for (let i = 0; i < size; i++) value |= bytes[at++] << (8 * i);
  for (let i = 0; i < size; i++) out[written++] = value >> (8 * i);
  return value;
}

function copyLeb() {
  let value = 0;
  let shift = 0;
  do value |= (bytes[at] & 0x7f) << (7 * shift++);
  while (bytes[at++] & 0x80);
  let rest = value >>> 0;
  for (; rest >= 0x80; rest >>>= 7) out[written++] = rest | 0x80;
  out[written++] = rest;
  return value;
}

function copyBytes(count) {
  for (let i = 0; i < count; i++) out[written++] = bytes[at++];
}

function copyValue(layout) {
  if (layout >= 0) copyFixed(layout);
  else if (layout === LAYOUT.uleb || layout === LAYOUT.sleb) copyLeb();
  else if (layout === LAYOUT.cString) while (copyFixed(1) !== 0);
  else if (layout === LAYOUT.block) copyBytes(copyLeb());
  else copyBytes(copyFixed(layout === LAYOUT.block1 ? 1 : layout === LAYOUT.block2 ? 2 : 4));
}

function copyEntries({ cursor, firstEntry, end, abbreviations }) {
  bytes = cursor.bytes;
  for (at = firstEntry; at < end; ) {
    const code = copyLeb();
    if (code !== 0) for (const layout of abbreviations[code].layouts) copyValue(layout);
  }
}

function copyRows({ programStart, programEnd, opcodeBase, operandCounts }) {
  bytes = sections.get('.debug_line');
  for (at = programStart; at < programEnd; ) {
    const opcode = copyFixed(1);
    if (opcode === 0) copyBytes(copyLeb());
    else if (opcode === DW_LNS.fixed_advance_pc) copyFixed(2);
    else if (opcode < opcodeBase) for (let i = 0; i < operandCounts[opcode - 1]; i++) copyLeb();
  }
}

function copyLists(name, hasExpressions) {
  bytes = sections.get(name) ?? [];
  for (at = 0; at < bytes.length; ) {
    const from = copyFixed(4);
    const to = copyFixed(4);
    if (hasExpressions && from !== -1 && (from | to) !== 0) copyBytes(copyFixed(2));
  }
}

for (const unit of units) {
  copyEntries(unit);
  if (unit.lineHeader) copyRows(unit.lineHeader);
}
copyLists('.debug_ranges', false);
copyLists('.debug_loc', true);
console.log(JSON.stringify({ seconds: (performance.now() - start) / 1000, bytes: written }));
