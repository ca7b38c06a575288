// Compares what a debugger shows of library types with what the program itself prints of them.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { compileNative, fixture, output, root } from '../support/index.js';
import { debugPlain, debugWasm, launched, type Session } from './support.js';

export const UNICODE = { env: { LC_ALL: 'C.UTF-8' } };
export const isLldb = (binary: string): boolean => binary.includes('lldb');

export const loadScript = (binary: string): string =>
  isLldb(binary)
    ? `command script import ${join(root, 'debugger/redwarf_lldb.py')}`
    : `source ${join(root, 'debugger/redwarf_gdb.py')}`;

/** The command that breaks on the line that ends in this comment. */
export function breakAt(source: string, comment = 'built'): string {
  const lines = readFileSync(fixture(source), 'utf8').split('\n');
  return `b ${basename(source)}:${lines.findIndex((line) => line.endsWith(`// ${comment}`)) + 1}`;
}

export interface Setup {
  binary: string;
  /** `redwarf debug`, or the stock debugger with the script. */
  way: 'debug' | 'script';
}

/** `host` is the command line for the stock debugger. */
export async function debugIn({ binary, way }: Setup, module: string, commands, host?: string[]): Promise<Session> {
  if (way === 'debug') return debugWasm(module, commands, { binary, ...UNICODE });
  const charset = isLldb(binary) ? [] : ['set charset UTF-8'];
  return debugPlain(host ?? (await launched('node', module)), [loadScript(binary), ...charset, ...commands], {
    binary,
  });
}

/** What a command printed, on one line, without the echo, the history number or LLDB's type. */
export function answer({ said }: Session, command: string, nth = 0): string {
  return (said(command, nth) ?? 'error: the debugger has ended')
    .replace(/^\(lldb\) .*\n?/gm, '')
    .replace(/^\$\d+ = |^\(.*?\) (?![(*&>,])(\$\d+ = |[\w.*>-]+ = )?/, '')
    .replace(/\s+/g, ' ')
    .trim();
}

/** Pairs of an expression and its value, from the native build's own output. */
export function printedByProgram(source: string): [string, string][] {
  const lines = output(compileNative(source)).trim().split('\n');
  return lines.map((line) => line.split(/ =>(?: |$)/) as [string, string]);
}

const NOT_CONTENTS = /size=\d+|with \d+|Has Value=\w+|poisoned: false|error \d+|TooShort|'.*?'/g;
const CONTENTS = /"[^"]*"|\b(\d{3}|true|false|null|None|Ok|Err|Empty|Circle|Named|High)\b/g;

/** The texts, truth values, variants and three-digit numbers in a printed value. */
function contents(text: string, isUnordered: boolean): string {
  const found = text.replace(NOT_CONTENTS, '').match(CONTENTS) ?? [];
  return (isUnordered ? found.sort() : found).join(' ');
}

const REFUSED =
  /^error|Cannot |Attempt to|No symbol|There is no|Couldn't|Could not|may-call|<it|cannot be|__ptr_|vtable/;

export interface Verdicts {
  right: string[];
  missing: string[];
  wrong: string[];
}

export function judge(session: Session, binary: string, expected: [string, string][]): Verdicts {
  const verdicts: Verdicts = { right: [], missing: [], wrong: [] };
  for (const [expression, value] of expected) {
    const shown = answer(session, `p ${expression}`);
    const isUnordered = /^(hashed|seen)\w*$/.test(expression);
    const withoutIndices = isLldb(binary) ? shown.replace(/\[\d+\] =/g, '') : shown;
    const isRefused = REFUSED.test(shown) && !/^error \d+$/.test(shown);
    if (!isRefused && contents(withoutIndices, isUnordered) === contents(value, isUnordered))
      verdicts.right.push(expression);
    else verdicts[isRefused ? 'missing' : 'wrong'].push(`${expression}: ${shown}`);
  }
  return verdicts;
}

/** Prints each of the program's values at its last line, after the commands `first`, and then runs `more`. */
export async function survey(
  setup: Setup,
  source: string,
  module: string,
  more: string[] = [],
  { host, first = [] }: { host?: string[]; first?: string[] } = {},
) {
  const expected = printedByProgram(source);
  const limit = isLldb(setup.binary) ? ['settings set target.max-children-count 256'] : [];
  const prints = expected.map(([expression]) => `p ${expression}`);
  const session = await debugIn(setup, module, [breakAt(source), 'run', ...limit, ...first, ...prints, ...more], host);
  return { session, ...judge(session, setup.binary, expected) };
}

export const SOURCES = { cpp: 'debug/library.cpp', rust: 'debug/library.rs', zig: 'debug/library.zig' };

/** The expressions that docs/features.md says a setup refuses. */
export const expectedGaps = ({ binary, way }: Setup): string[] =>
  way === 'script' && !isLldb(binary) ? ['shelf.names->size()'] : [];

/** What `rust-gdb` and `rust-lldb` do. */
export function loadRustPrinters(binary: string): string[] {
  const folder = join(output('rustc', ['--print', 'sysroot']).trim(), 'lib/rustlib/etc');
  if (isLldb(binary))
    return [`command script import ${folder}/lldb_lookup.py`, `command source -s true ${folder}/lldb_commands`];
  return [`source ${folder}/gdb_load_rust_pretty_printers.py`];
}
