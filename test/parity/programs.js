// The programs in `fixtures/parity/`, and the stops that their `//@` comments ask for.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, extname, join, parse } from 'node:path';
import { cached, compileNative, compileWasm, fixture, output, tool } from '../support/index.js';

export const programPaths = () =>
  readdirSync(fixture('parity'))
    .sort()
    .map((name) => join(fixture('parity'), name));

/** One program of each language but Zig. */
export const QUICK_PROGRAMS = ['lru_cache', 'stack_machine', 'inventory', 'playlist'];

const ITEM =
  /^(?:(gdb|lldb): )?(up )?(?:(at|if|bytes|call|contents|dynamic|finish|host|set|watch) |(finish|frame)$)?(.*)$/;

/** These run the program on or change it, so that the module's own DWARF could not be asked about the same state. */
const UNOPTIMIZED_ONLY = ['at', 'if', 'set', 'watch', 'finish', 'frame', 'call'];

function parseStop(line, comments, { kind, optimized }) {
  const items = comments
    .flatMap((comment) => comment.split('; '))
    .map((item) => ITEM.exec(item))
    .filter(([, only]) => !only || only === kind)
    .map(([, , up, verb, bare, subject]) => ({ up: up ? 1 : 0, verb: verb ?? bare ?? 'print', subject }));
  const stop = { line, items: [] };
  // Without its condition the stop comes at another time, for which the expressions were not written.
  if (optimized && items.some(({ verb }) => verb === 'if')) return stop;
  for (const item of items.filter(({ verb }) => !(optimized && UNOPTIMIZED_ONLY.includes(verb)))) {
    if (item.verb === 'at' || item.verb === 'if') stop[item.verb] = item.subject;
    else stop.items.push(item);
  }
  return stop;
}

/** Not the head of a function, where nothing is set up, nor that of a `for`, whose variable is not. */
const STATEMENT = /^\s+(?!for |\/\/)(.*;|(if|while|match) .*\{)$/;

/** What a probe needs to know about a program. Options: `kind` (`gdb` or `lldb`), `optimized` and `everyLine`. */
export function planFor(path, options) {
  const plan = {
    source: basename(path),
    stops: [],
    loopLines: [],
    everyStatement: options.optimized,
    isOptimized: options.optimized,
  };
  let comments = [];
  for (const [index, text] of readFileSync(path, 'utf8').split('\n').entries()) {
    const comment = /^\s*\/\/@ (.*)/.exec(text)?.[1];
    if (/^\s*for \(/.test(text)) plan.loopLines.push(index + 1);
    if (comment) comments.push(comment);
    else if (comments.length > 0) {
      plan.stops.push(parseStop(index + 1, comments, options));
      comments = [];
    } else if (options.everyLine && STATEMENT.test(text)) plan.stops.push({ line: index + 1, items: [], extra: true });
  }
  return plan;
}

const FLAGS = { '.cpp': ['-fstandalone-debug'], '.rs': ['-Ccodegen-units=1', '-Adead_code'] };

export const directive = (path, name) =>
  new RegExp(`^//@${name} (.*)`, 'm').exec(readFileSync(path, 'utf8'))?.[1].split(' ') ?? [];

export const programName = (path) => parse(path).name;

export const nativeBuild = (path) => compileNative(path, { flags: FLAGS[extname(path)] ?? [] });

export function wasmBuild(path, opt, linkFlags = []) {
  const flags = [...(FLAGS[extname(path)] ?? []), ...directive(path, 'wasm-flags')];
  return compileWasm(path, { opt, flags, linkFlags: [...directive(path, 'wasm-link'), ...linkFlags] });
}

/** One of these, in the form that the judges of whole runs take. */
export const ownProgram = (path) => ({
  name: programName(path),
  path,
  sources: [path],
  native: () => nativeBuild(path),
  wasm: (opt) => wasmBuild(path, opt),
});

/** The module after `wasm-opt -g` with these flags. */
export const rewrite = (modulePath, flags, wasmOpt = tool('wasm-opt')) =>
  cached(basename(modulePath), [modulePath, flags, wasmOpt], (target) =>
    output(wasmOpt, ['-g', ...flags, modulePath, '-o', target], { env: { BINARYEN_CORES: '1' } }),
  );
