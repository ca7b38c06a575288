// Brings llvm-dwarfdump's text and our dump to one form, a line for each entry, attribute and row.
import { output } from '../support/index.js';

const WASM_KINDS = ['local', 'global', 'stack', 'global'];
const isLive = (from) => from > 1 && from < 0xfffffffe;
const plain = (text) => text.replace(/[^ -~]|["\\]/g, '');
const decimal = (text) => text.replace(/(?<![\w.])\+?(0x[\da-f]+|\d+)\b/g, (_, digits) => BigInt(digits));

/** Each side resolves or counts some operands in its own way, so those are left out. */
function expression(text) {
  return decimal(
    text
      .replace(/(DW_OP_(?:addrx|constx|GNU_addr_index|convert|call4|skip|bra))(?: \(.*?\)| "[^"]*"| [^\s,]+)*/g, '$1')
      .replace(/(DW_OP_b?reg)x?\d* (\w+)([+-]\d+)?/g, (_, name, register, offset = '') => {
        return `${name} ${register.toLowerCase()} ${offset}`;
      }),
  );
}

function llvmExpression(text) {
  return expression(
    text
      .replace(/(WASM_location) 0x(\d)/g, (_, name, kind) => `${name} ${WASM_KINDS[kind]}`)
      .replace(/(implicit_value) 0x\w+ ([^,]*)/g, (_, name, bytes) => `${name} <${bytes.replaceAll('0x', '').trim()}>`)
      .replace('<empty>', '(empty)')
      // AArch64 and RISC-V registers, as maps name them.
      .replace(/ W(\d+)/g, ' x$1')
      .replace(/ X([89])\b/g, (_, number) => ` s${number - 8}`),
  );
}

function llvmList(value, isWasm) {
  const items = [...value.matchAll(/\[(0x\w+), +(0x\w+)\)(?:: (.*))?$/gm)];
  return items
    .filter(([, from, to]) => (!isWasm || isLive(Number(from))) && Number(from) < Number(to))
    .map(([, from, to, text]) => `${Number(from)}-${Number(to)} ${text === undefined ? '' : llvmExpression(text)}`);
}

function llvmValue(name, form, value, isWasm) {
  if (name === 'DW_AT_ranges' || (/location|frame_base/.test(name) && /^(indexed|0x\w+:)/.test(value))) {
    return llvmList(value, isWasm).join('; ');
  }
  if (form.startsWith('DW_FORM_ref')) return form === 'DW_FORM_ref_sig8' ? '' : decimal(value.split(' ')[0]);
  // LLVM escapes strings, but not paths. What either side would escape is left out.
  if (/_file$/.test(name) && value.startsWith('"')) return plain(value);
  if (value.startsWith('"')) return plain(value.replace(/\\([0-7]{3}|.)/g, ''));
  // Clang 7 left dropped functions at address 1.
  if (value.includes('dead code') || (isWasm && name === 'DW_AT_low_pc' && Number(value) === 1)) return '(dropped)';
  if (value.startsWith('DW_OP_') || value === '<empty>') return llvmExpression(value);
  if (value.startsWith('<0x')) return `<${value.replace(/^<\w+>/, '').trim()}>`;
  return form === 'DW_FORM_flag' ? `${Number(value) !== 0}` : decimal(value);
}

function ourValue({ form, value, target }) {
  if (Array.isArray(value)) {
    return value
      .map((item) => `${Number(item.from)}-${Number(item.to)} ${expression(item.expression ?? '')}`)
      .join('; ');
  }
  if (target !== undefined) return form === 'DW_FORM_ref_sig8' ? '' : `${target}`;
  if (value.startsWith('"')) return plain(JSON.parse(value));
  return value.startsWith('<') ? value : expression(value.replace(/^DW_[A-Z]+_(?=0x)/, ''));
}

/** With `--show-form`, LLVM leaves a `high_pc` that is a length as it is. */
function withEndAddress(line, position, lines) {
  const [name, form, value] = line.split(' ');
  if (name !== 'DW_AT_high_pc') return line;
  const low = lines[position - 1].split(' ')[2];
  if (form.startsWith('DW_FORM_addr')) return Number(value) < 0xfffffffe ? line : `${name} ${form} (dropped)`;
  return `${name} ${form} ${low === '(dropped)' ? low : Number(low) + Number(value)}`;
}

/** Our reader takes a list that counts from address 0 for dropped code, as its function is. LLVM lists it. */
function withoutDroppedLists(lines) {
  let dropped = false;
  return lines.filter((line, position) => {
    if (line.endsWith(' DW_TAG_subprogram')) dropped = lines[position + 1] === 'DW_AT_low_pc DW_FORM_addr 0';
    return !(dropped && line.startsWith('DW_AT_location DW_FORM_sec_offset'));
  });
}

export function entriesByLlvm(path) {
  const text = output('llvm-dwarfdump', ['--debug-info', '--debug-types', '--show-form', path]);
  const isWasm = text.includes('file format WASM');
  const pattern = /^(0x\w+):( +)(DW_TAG_\w+)|^ +(DW_AT_\w+) \[(\w+)\]\t\(((?:.|\n {12,}(?! |DW_AT_))*)\)$/gm;
  const lines = Array.from(text.matchAll(pattern), ([, offset, indent, tag, name, form, value]) =>
    tag
      ? `${Number(offset)} ${(indent.length - 1) / 2} ${tag.replace('unknown_', '0x')}`
      : `${name.replace('unknown_', '0x')} ${form} ${llvmValue(name, form, value, isWasm)}`,
  );
  return withoutDroppedLists(lines.map(withEndAddress));
}

export function ourEntries({ units }) {
  const lines = units.flatMap(({ entries }) =>
    entries.flatMap(({ offset, depth, tag, attributes }) => [
      `${offset} ${depth} ${tag}`,
      ...attributes.map((attribute) => `${attribute.name} ${attribute.form} ${ourValue(attribute)}`),
    ]),
  );
  return withoutDroppedLists(lines);
}

/** The rows of live sequences, sorted. */
export function rowsByLlvm(path) {
  const text = output('llvm-dwarfdump', ['--debug-line', path]);
  const rows = [];
  let sequence = [];
  for (const [, address, line, column, discriminator, flags] of text.matchAll(
    /^(0x\w{16}) +(\d+) +(\d+) +\d+ +\d+ +(\d+) +\d+ +(.*)$/gm,
  )) {
    if (!flags.includes('end_sequence')) {
      sequence.push({ address: Number(address), text: `${line} ${column} ${discriminator} ${flags}`.trim() });
      continue;
    }
    // A row at the very end of its sequence describes no code.
    const kept = isLive(sequence[0]?.address) ? sequence.filter((row) => row.address !== Number(address)) : [];
    for (const row of kept) rows.push(`${row.address} ${row.text}`);
    sequence = [];
  }
  return rows.sort();
}

export function ourRows({ lines }) {
  const rows = lines.flatMap((table) => table.rows).filter(({ flags }) => !flags.includes('end_sequence'));
  const text = ({ address, line, column, discriminator = 0, flags }) =>
    [Number(address), line, column, discriminator, ...flags].join(' ');
  return rows.map(text).sort();
}

/** The first few places where two long lists differ. */
export function differences(ours, theirs) {
  const found = [];
  for (let i = 0; i < Math.max(ours.length, theirs.length) && found.length < 5; i++) {
    if (ours[i] !== theirs[i]) found.push({ after: theirs[i - 1], ours: ours[i], theirs: theirs[i] });
  }
  return found;
}
