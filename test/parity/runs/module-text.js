// A module's instructions, rows and scopes, from what wabt and llvm-dwarfdump print. Addresses are code offsets.
import { resolve } from 'node:path';
import { output } from '../../support/index.js';

/** By name: where the contents of each standard section start and end in the file. */
export function readSections(modulePath) {
  const listed = output('wabt/wasm-objdump', ['-h', modulePath]).matchAll(/^ *(\w+) start=(\w+) end=(\w+) /gm);
  return [...listed].map(([, name, start, end]) => ({ name, start: Number(start), end: Number(end) }));
}

/** Each body, with the address and the name of each of its instructions. */
export function readBodies(modulePath, codeStart) {
  const bodies = [];
  const lines = /^ ?([\da-f]+)(?: func\[.*|: [\da-f ]+\| +(?!local\[)([a-z]\S*).*)$/gm;
  for (const [, offset, name] of output('wabt/wasm-objdump', ['-d', modulePath]).matchAll(lines)) {
    const address = Number.parseInt(offset, 16) - codeStart;
    if (name) bodies.at(-1).instructions.push({ address, name });
    else bodies.push({ start: address, instructions: [] });
  }
  return bodies.map((body) => ({ ...body, end: body.instructions.at(-1).address + 1 }));
}

const dump = (modulePath, ...flags) => output('llvm-dwarfdump', [...flags, modulePath]);
const attribute = (text, name) => new RegExp(`DW_AT_${name}\\t\\((?:0x\\w+ )?"?(.*?)"?\\)$`, 'm').exec(text)?.[1];

/** The rows of each sequence, by the address at which it ends. */
export function readSequences(modulePath) {
  const units = dump(modulePath, '--debug-info', '--recurse-depth=0').split('Compile Unit:');
  const folders = new Map(units.map((unit) => [Number(attribute(unit, 'stmt_list')), attribute(unit, 'comp_dir')]));
  const sequences = new Map();
  for (const table of dump(modulePath, '--debug-line').split('debug_line[').slice(1)) {
    const numbered = (pattern) => new Map([...table.matchAll(pattern)].map(([, index, ...rest]) => [index, rest]));
    const included = numbered(/include_directories\[ *(\d+)\] = "(.*)"/g);
    const files = new Map();
    for (const [index, [name, folder]] of numbered(/file_names\[ *(\d+)\]:\s+name: "(.*)"\s+dir_index: (\d+)/g)) {
      files.set(
        index,
        resolve('/', folders.get(Number.parseInt(table, 16)) ?? '', included.get(folder)?.[0] ?? '', name),
      );
    }
    let rows = [];
    for (const [, address, line, column, file, flags] of table.matchAll(/^(0x\w+) +(\d+) +(\d+) +(\d+) (.*)/gm)) {
      if (flags.includes('end_sequence')) {
        sequences.set(Number(address), rows);
        rows = [];
        continue;
      }
      const [isStatement, endsPrologue] = [flags.includes('is_stmt'), flags.includes('prologue_end')];
      const position = { file: files.get(file), line: Number(line), column: Number(column) };
      rows.push({ address: Number(address), ...position, isStatement, endsPrologue });
    }
  }
  return sequences;
}

function rangesOf(text) {
  const listed = /DW_AT_ranges\t\(0x\w+((?:\s+\[0x\w+, 0x\w+\))*)/.exec(text)?.[1].match(/0x\w+/g);
  return (listed ?? [attribute(text, 'low_pc'), attribute(text, 'high_pc')]).map(Number);
}

const SCOPE_TAGS = ['subprogram', 'lexical_block', 'inlined_subroutine'];

/** Each function's tree of scopes, by the address at which it ends; and the address of each global, by its name. */
export function readEntries(modulePath) {
  const [functions, globals, path] = [new Map(), new Map(), []];
  const lines = new Map();
  const entries = /^(0x\w+): ( *)DW_TAG_(\w+)(.*?)\n\n/gms;
  for (const [, offset, indent, tag, text] of dump(modulePath, '--debug-info').matchAll(entries)) {
    const depth = indent.length / 2;
    const parent = path[depth - 1];
    path[depth] = undefined;
    const origin = /DW_AT_(?:abstract_origin|specification)\t\((\w+)/.exec(text)?.[1];
    if (tag === 'subprogram') lines.set(Number(offset), +attribute(text, 'decl_line') || lines.get(Number(origin)));
    if (tag === 'variable') {
      if (parent) parent.hasVariables = true;
      const address = /DW_AT_location\t\(DW_OP_addr (\w+)\)/.exec(text)?.[1];
      if (address && !parent) globals.set(attribute(text, 'name'), Number(address));
    }
    if (!SCOPE_TAGS.includes(tag) || !/DW_AT_(low_pc|ranges)/.test(text)) continue;
    const name = ['name', 'abstract_origin', 'specification'].map((key) => attribute(text, key)).find(Boolean);
    const call = { file: resolve('/', attribute(text, 'call_file') ?? ''), line: +attribute(text, 'call_line') || 0 };
    path[depth] = { tag, name, call, line: lines.get(Number(offset)), ranges: rangesOf(text), children: [] };
    // A block may take its variables from the abstract copy of an inlined function.
    path[depth].hasVariables = text.includes('DW_AT_abstract_origin');
    if (tag === 'subprogram') functions.set(path[depth].ranges[1], path[depth]);
    else parent?.children.push(path[depth]);
  }
  return { functions, globals };
}
