import { hex } from '../../read/errors.js';
import { joinLines, printable } from '../text.js';
import type { AddressKind, Lookup, LookupFrame, LookupResult, TraceLookup, VariableLocation } from './types.js';

const KIND_NAMES: Record<AddressKind, string> = { file: 'file offset', code: 'code offset', native: 'native address' };

function locationText(location: VariableLocation): string {
  return 'expression' in location ? location.expression : `none (${location.reason})`;
}

function* frameLines(frame: LookupFrame, indent: string): Generator<string> {
  const { file, line, column, inlined, frameBase, variables = [] } = frame;
  const position = file === undefined ? 'no source position' : `${file}:${line}${column ? `:${column}` : ''}`;
  yield `${indent}at ${frame.function} (${position})${inlined ? ' [inlined]' : ''}`;
  if (frameBase) yield `${indent}    frame base: ${frameBase}`;
  for (const { name, kind, wasm, native } of variables) {
    yield `${indent}    ${kind} ${name}`;
    yield `${indent}      wasm:   ${locationText(wasm)}`;
    if (native) yield `${indent}      native: ${locationText(native)}`;
  }
}

function heading(result: LookupResult, kind: AddressKind): string {
  const { address, module, function: owner, fileOffset, codeOffset, native, note } = result;
  const facts = [
    module !== undefined && `module ${module}`,
    owner && `function ${owner.index}`,
    kind !== 'file' && fileOffset !== undefined && `file offset ${hex(fileOffset)}`,
    kind !== 'code' && codeOffset !== undefined && `code offset ${hex(codeOffset)}`,
    kind !== 'native' && native && (native.length > 0 ? `native ${native.join(' ')}` : 'no native code'),
    note,
  ];
  return `${KIND_NAMES[kind]} ${address}: ${facts.filter(Boolean).join(', ')}`;
}

function assumption({ kind, alternatives }: Lookup): string {
  const plural = (each: AddressKind): string => `${KIND_NAMES[each]}${each === 'native' ? 'es' : 's'}`;
  const others = alternatives.map((each) => `; ${plural(each)} fit as well (--kind ${each})`);
  return `assuming ${plural(kind)}${others.join('')}`;
}

/** The input's own lines stay as they are. */
function traceText({ lines }: TraceLookup): string {
  const annotated = lines.map(({ text, result }) => {
    if (!result) return `${text}\n`;
    const indent = `${' '.repeat(text.length - text.trimStart().length)}    `;
    const note = result.note ? `${indent}(${printable(result.note)})\n` : '';
    return `${text}\n${note}${joinLines(result.frames.flatMap((frame) => [...frameLines(frame, indent)]))}`;
  });
  return annotated.join('');
}

/** The text that `redwarf lookup` prints. */
export function formatLookup(lookup: Lookup | TraceLookup): string {
  if ('lines' in lookup) return traceText(lookup);
  const lines = lookup.results.flatMap((result) => [
    heading(result, lookup.kind),
    ...result.frames.flatMap((frame) => [...frameLines(frame, '  ')]),
  ]);
  return joinLines(lookup.assumed ? [assumption(lookup), ...lines] : lines);
}
