import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { dump, lookup } from '../../dist/src/inspect/index.js';
import { InstructionReader } from '../../dist/src/read/wasm/instructions.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { output, seededRandom } from '../support/index.js';
import { corpusModules, freestanding } from './modules.js';

const SAMPLES = 1000;
const STALE_UNIT_RANGES = ['zlib.wasm', 'ignore_missing_func_dwarf.wasm'];

/** LLVM takes functions that were dropped to address 0 for live ones, so it misreads the code that they cover. */
function endOfDroppedCode(bytes, module) {
  if (module.custom('.debug_info').length > 350_000) return 0;
  const ends = dump(bytes, { sections: ['info'] })
    .units.flatMap(({ entries }) => entries)
    .map(({ attributes }) => Object.fromEntries(attributes.map(({ name, value }) => [name, Number(value)])))
    .filter((values) => values.DW_AT_low_pc === 0 && values.DW_AT_high_pc < module.code.length)
    .map((values) => values.DW_AT_high_pc);
  return Math.max(0, ...ends);
}

function sampleOffsets(module, first) {
  const offsets = [];
  for (const body of module.bodies) {
    for (const reader = new InstructionReader(module, body); reader.next(); ) {
      if (reader.offset >= first) offsets.push(reader.offset);
    }
  }
  const random = seededRandom(offsets.length);
  return offsets.length <= SAMPLES ? offsets : Array.from({ length: SAMPLES }, () => random.pick(offsets));
}

const slashed = (path) => path.replaceAll('\\', '/');

function chainsByLlvm(path, offsets) {
  const flags = ['--output-style=JSON', '--functions=short', `--obj=${path}`];
  return JSON.parse(output('llvm-symbolizer', [...flags, ...offsets.map(String)])).map(({ Symbol: frames }) =>
    frames.map(({ FunctionName, FileName, Line, Column }) => ({
      name: FunctionName,
      position: FileName && `${slashed(FileName)}:${Line}:${Column}`,
    })),
  );
}

const builds = ['O0', 'O2'].map((opt) => [opt, freestanding(['inspect/shapes.cpp', 'inspect/trap.c'], { opt })]);

// llvm-symbolizer 19 crashes on the first, and in the second takes a function dropped to address 1 for live.
const MISREAD = ['fib_nonzero-low-pc_dwarf.wasm', 'sourcemap-dead.wasm'];
const corpus = corpusModules().filter(([name]) => !MISREAD.includes(name));

test.each([...builds, ...corpus])('%s: positions and inlined calls agree with llvm-symbolizer', (name, path) => {
  const bytes = readFileSync(path);
  const module = new WasmModule(bytes);
  const offsets = sampleOffsets(module, endOfDroppedCode(bytes, module));
  const { results } = lookup(bytes, offsets, { kind: 'code' });
  const expected = offsets.length > 0 ? chainsByLlvm(path, offsets) : [];
  const wrong = results.flatMap(({ address, frames }, i) => {
    // LLVM gives up where a unit's own ranges leave the function out.
    if (!expected[i][0].position && STALE_UNIT_RANGES.includes(name)) return [];
    // It shows wasi-libc's weak function, which is shorter than the body, in the place of the one that overrode it.
    if (!frames[0].file && frames[0].function === 'cabi_realloc' && expected[i][0].position.includes('wasip2.c'))
      return [];
    if (name.startsWith('tinygo')) {
      // LLVM takes the backward ranges that wasm-opt leaves for 4 GB long ones, and so finds calls that are not there.
      const { file, line, column } = frames[0];
      const sameEnds = frames.at(-1).function.endsWith(expected[i].at(-1).name);
      return sameEnds && expected[i][0].position === (file ? `${file}:${line}:${column}` : '')
        ? []
        : { address, frames };
    }
    const agrees = ({ function: name, file, line, column }, depth) => {
      const theirs = expected[i][depth];
      return name.endsWith(theirs.name) && theirs.position === (file ? `${slashed(file)}:${line}:${column}` : '');
    };
    return frames.length === expected[i].length && frames.every(agrees) ? [] : { address, frames, llvm: expected[i] };
  });
  expect(wrong.slice(0, 1), `${wrong.length} of ${offsets.length}`).toEqual([]);
});
