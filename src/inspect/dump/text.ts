import { hex } from '../../read/errors.js';
import { counted, joinLines } from '../text.js';
import type {
  Dump,
  DumpEntry,
  DumpFrame,
  DumpIndex,
  DumpLineTable,
  DumpMacroTable,
  DumpModule,
  DumpRange,
  DumpSymbol,
  DumpUnit,
  LazyDump,
} from './types.js';

/** Deeper entries get no further indentation, so that the text's size stays in step with the input's. */
const MAX_INDENT = 64;

function rangeText({ from, to }: DumpRange): string {
  return from === 'default' ? from : `[${from}, ${to})`;
}

function moduleLine({ index, name, functions, hasDwarf, codeStart }: DumpModule): string {
  const facts = [counted(functions, 'function'), hasDwarf ? 'DWARF' : 'no DWARF'];
  if (codeStart !== undefined && functions > 0) facts.push(`code at file offset ${hex(codeStart)}`);
  return `module ${index}${name === undefined ? '' : ` ${JSON.stringify(name)}`}: ${facts.join(', ')}`;
}

function* headerLines({ format, arch, modules = [], module }: LazyDump): Generator<string> {
  if (format === 'elf') yield `elf ${arch}`;
  else if (format === 'split') yield 'split DWARF';
  else if (format === 'module') yield moduleLine(modules[0]);
  else {
    yield `component with ${counted(modules.length, 'core module')}`;
    for (const each of modules) yield `${each.index === module ? '*' : ' '} ${moduleLine(each)}`;
  }
}

function symbolLine({ name, index, address, size }: DumpSymbol): string {
  return `  ${address ? `${address} ` : ''}${name}${index === undefined ? '' : ` (function ${index})`} size ${hex(size)}`;
}

function* entryLines({ offset, depth, tag, ordinal, attributes }: DumpEntry): Generator<string> {
  const label = offset === undefined ? '' : `0x${offset.toString(16).padStart(8, '0')}: `;
  const nesting = '  '.repeat(Math.min(depth, MAX_INDENT) + (label ? 0 : 1));
  const indent = `${' '.repeat(label.length)}${nesting}  `;
  yield `${label}${nesting}${tag}${ordinal ? ` #${ordinal}` : ''}`;
  for (const { name, form, value, target } of attributes) {
    const head = `${indent}${name}${form ? ` [${form}]` : ''}`;
    if (typeof value === 'string') yield `${head} ${target === undefined ? '' : `<${hex(target)}> `}${value}`.trimEnd();
    else {
      const items = value.map(
        (item) => `${rangeText(item)}${item.expression === undefined ? '' : ` ${item.expression}`}`,
      );
      // One item to a line even where there is only one, so that a second does not change the first's line.
      yield items.length > 0 ? head : `${head} (none)`;
      for (const item of items) yield `${indent}  ${item}`;
    }
  }
}

function* unitLines({ name, header, entries }: DumpUnit): Generator<string> {
  const encoding =
    header &&
    ` at ${hex(header.offset)}: DWARF ${header.version}, ${header.offsetSize * 8}-bit, address size ${header.addressSize}`;
  yield '';
  yield `unit ${JSON.stringify(name)}${encoding ?? ''}`;
  for (const entry of entries) yield* entryLines(entry);
}

function* lineTableLines({ unit, rows }: DumpLineTable): Generator<string> {
  yield '';
  yield `lines ${JSON.stringify(unit)}`;
  for (const { address, file, line, column, discriminator, flags } of rows) {
    const position = `${file}:${line}:${column}${discriminator ? ` discriminator ${discriminator}` : ''}`;
    yield `  ${address} ${flags.includes('end_sequence') ? 'end_sequence' : [position, ...flags].join(' ')}`;
  }
}

function* macroLines({ unit, macros }: DumpMacroTable): Generator<string> {
  yield '';
  yield `macros ${JSON.stringify(unit)}`;
  for (const macro of macros)
    yield macro.kind === 'end_file' ? '  end_file' : `  ${macro.kind} line ${macro.line} ${JSON.stringify(macro.text)}`;
}

function* indexLines({ section, rows }: DumpIndex): Generator<string> {
  yield '';
  yield `index ${section}`;
  for (const row of rows) {
    const unit = row.unit === undefined ? 'a unit of another file' : `unit ${hex(row.unit)}`;
    yield 'name' in row ? `  ${JSON.stringify(row.name)} ${unit} +${hex(row.entry)}` : `  ${rangeText(row)} ${unit}`;
  }
}

function* frameLines(frame: DumpFrame): Generator<string> {
  yield `  ${rangeText(frame)}`;
  const isLost = (register: string): boolean =>
    frame.rows.every(({ registers }) => registers[register] === 'undefined');
  const lost = Object.keys(frame.rows[0].registers).filter(isLost);
  if (lost.length > 0) yield `    undefined throughout: ${lost.join(' ')}`;
  for (const { address, cfa, registers } of frame.rows) {
    const rules = Object.entries(registers).map(([register, rule]) =>
      lost.includes(register) ? '' : ` ${register}=${rule}`,
    );
    yield `    ${address} cfa=${cfa}${rules.join('')}`;
  }
}

/** The text in pieces of a unit or so each. */
export function* dumpChunks(dump: LazyDump): Generator<string> {
  yield joinLines(headerLines(dump));
  if (dump.symbols?.length) yield joinLines(['', 'symbols', ...dump.symbols.map(symbolLine)]);
  for (const unit of dump.units ?? []) yield joinLines(unitLines(unit));
  for (const table of dump.lines ?? []) yield joinLines(lineTableLines(table));
  for (const table of dump.macros ?? []) yield joinLines(macroLines(table));
  for (const index of dump.indexes ?? []) yield joinLines(indexLines(index));
  if (dump.frames?.length) yield joinLines(['', 'frames', ...dump.frames.flatMap((frame) => [...frameLines(frame)])]);
  if (dump.damage.length > 0) yield joinLines(['', 'damage', ...dump.damage.map((message) => `  ${message}`)]);
}

/** The text that `redwarf dump` prints. */
export function formatDump(dump: Dump): string {
  return [...dumpChunks(dump)].join('');
}
