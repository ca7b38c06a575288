import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { transform } from '../../dist/src/index.js';
import { coreModules } from '../../dist/src/read/wasm/component.js';
import { compileWasm, corpusFiles, run, seededRandom, tempFolder } from '../support/index.js';
import { denseMap, scrambledMap } from '../support/maps.js';
import { isStructure, symbolize } from './symbolizer.js';

const SAMPLES = 1500;
/** Its entries are in a `.dwp`; it has no code; llvm-symbolizer crashes on it. */
const NOT_COMPARABLE = /split4|no_abbrevs|nonzero-low-pc/;

const own = [2, 3, 4, 5].flatMap((version) =>
  ['O0', 'O2'].map((opt) => ({
    name: `own program, DWARF ${version}, ${opt}`,
    read: () => readFileSync(compileWasm('core/shapes.cpp', { opt, flags: [`-gdwarf-${version}`] })),
  })),
);
const corpus = corpusFiles().flatMap((path) =>
  coreModules(readFileSync(path))
    .filter((module) => module.custom('.debug_info'))
    .map((module) => ({ name: basename(path), read: () => module.bytes })),
);

function save(name, bytes) {
  const path = join(tempFolder(), name);
  writeFileSync(path, bytes);
  return path;
}

const verify = (path) => run('llvm-dwarfdump', ['--verify', path]);

/** The end of what dead code at address 0 covers. Below it, llvm-symbolizer may answer with that code. */
function deadZone(path) {
  const text = run('llvm-dwarfdump', ['--debug-info', '--debug-line', path]).stdout;
  const entries = text.matchAll(/low_pc\t\(0x0{7,}[01]\)\n\s+DW_AT_high_pc\t\((0x\w+)\)|\[0x0+, (0x\w+)\)/g);
  const sequences = text.matchAll(/^0x0{15}[01] [\s\S]*?^(0x\w+) .* end_sequence/gm);
  return Math.max(0, ...[...entries, ...sequences].map((match) => Number(match[1] ?? match[2])));
}

describe.each([...own, ...corpus].map((input, seed) => ({ ...input, seed })))('$name', ({ name, read, seed }) => {
  test('verifies and symbolizes like its input, through a scrambled map', () => {
    const bytes = read();
    const map = scrambledMap(bytes, seed);
    const elf = save('out.elf', transform(bytes, map).elf);
    const verdict = verify(elf);
    expect(verdict.stdout.match(/^error:.*/gm) ?? []).toEqual([]);
    expect(verdict.status).toBe(0);
    if (name.startsWith('own')) expect(run('readelf', ['--debug-dump', '--all', elf]).stderr).toBe('');
    if (NOT_COMPARABLE.test(name)) return;

    const wasm = save('in.wasm', bytes);
    const [{ code }] = coreModules(bytes);
    const trustedFrom = deadZone(wasm);
    const pairs = map.functions.flatMap(({ address, offsets }) =>
      offsets.slice(1).map(([native, offset]) => ({ address: address + native, offset })),
    );
    const sample = seededRandom(seed)
      .shuffled(pairs.filter(({ offset }) => offset !== null && offset >= trustedFrom && !isStructure(code, offset)))
      .slice(0, SAMPLES);
    if (sample.length === 0) return;
    const expected = symbolize(
      wasm,
      sample.map(({ offset }) => offset),
    );
    const actual = symbolize(
      elf,
      sample.map(({ address }) => address),
    );
    // Where the input's scopes overlap or wrap, the tool's chain is arbitrary; its position still holds.
    const isSound = verify(wasm).status === 0;
    // With only a line table the input has no name for the function, and we have the name section's.
    const view = (frames, i) => (isSound && expected[i].at(-1).name ? frames : basename(frames[0].position));
    const differences = sample
      .map((pair, i) => ({
        ...pair,
        expected: view(expected[i], i),
        actual: view(actual[i], i),
        has: expected[i][0].position,
      }))
      .filter((pair) => pair.has && JSON.stringify(pair.expected) !== JSON.stringify(pair.actual));
    expect(differences.slice(0, 2).map((pair) => JSON.stringify(pair))).toEqual([]);
  });
});

test.runIf(corpus.length > 0)(
  'a map that places everything keeps 98% of the variables whose locals are not stale',
  () => {
    const reports = corpus.map(({ read }) => transform(read(), denseMap(read())).report);
    const total = (key) => reports.reduce((sum, { variables }) => sum + variables[key], 0);
    expect(total('kept')).toBeGreaterThan(10_000);
    const stale = reports.flatMap(({ losses }) => losses.filter(({ reason }) => reason === 'stale-locals'));
    const lost = stale.reduce((sum, { count }) => sum - count, total('lost'));
    expect(total('kept') / (total('kept') + lost)).toBeGreaterThanOrEqual(0.98);
  },
);
