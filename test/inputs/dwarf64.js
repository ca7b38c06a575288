// LLVM writes 64-bit DWARF only for ELF. This rewrites its annotated assembly for Wasm, one unit at a time.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached, output } from '../support/index.js';
import { sectionsOf, withSections } from './wasm-file.js';

const LENGTH = /^\t\.int32\t(\S+) +# Length of .*$/gm;
const SECTION_OFFSET = /^\t\.int32\t\.L?(info_string|line_table_start|debug_(abbrev|ranges|loc))\d+( .*)?$/gm;
const REFERENCE = /^\t\.int32\t(\d+) +# DW_AT_(type|specification|abstract_origin|object_pointer)$/gm;
const ENTRY = /^.*# Abbrev \[\d+\] (0x\w+):/gm;

/** Entries move, so references go through labels. An offset's high half is zero. */
function widenAssembly(text) {
  return text
    .replace(LENGTH, '\t.int32\t-1\n\t.int32\t$1\n\t.int32\t0')
    .replace(SECTION_OFFSET, '$&\n\t.int32\t0')
    .replace(ENTRY, (line, offset) => `.Lentry${Number(offset)}:\n${line}`)
    .replace(REFERENCE, '\t.int32\t.Lentry$1-.Lcu_begin0');
}

/** The assembler makes the line table. In version 4, only its two lengths are wider. */
function widenLines(table) {
  const header = Buffer.alloc(22, 0).fill(0xff, 0, 4);
  header.writeUInt32LE(table.readUInt32LE(0) + 4, 4);
  table.copy(header, 12, 4, 10);
  return Buffer.concat([header, table.subarray(10)]);
}

export function buildDwarf64(source) {
  return cached('dwarf64.wasm', [readFileSync(source), readFileSync(import.meta.filename)], (path, folder) => {
    const assembly = join(folder, 'wide.s');
    writeFileSync(assembly, widenAssembly(output('clang', ['--target=wasm32', '-gdwarf-4', '-S', source, '-o', '-'])));
    output('clang', ['--target=wasm32', '-nostdlib', assembly, '-o', path]);
    const bytes = readFileSync(path);
    const lines = sectionsOf(bytes).find(({ name }) => name === '.debug_line').data;
    writeFileSync(path, withSections(bytes, { '.debug_line': widenLines(lines) }));
  });
}
