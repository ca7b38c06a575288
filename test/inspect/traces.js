import { readFileSync } from 'node:fs';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { symbolize } from '../core/symbolizer.js';
import { output } from '../support/index.js';

export const resultsOf = ({ lines }) => lines.flatMap(({ result }) => result ?? []);

/** For each frame of a trace, its positions or else its note. */
export const answersOf = (found) =>
  resultsOf(found).map(
    ({ frames, note }) => note ?? frames.map(({ file, line, column }) => `${file}:${line}:${column}`),
  );

/** What llvm-symbolizer says of file offsets, in the shape of `answersOf`. */
export function llvmAnswers(path, offsets) {
  const { codeStart } = new WasmModule(readFileSync(path));
  const codeOffsets = offsets.map((offset) => offset - codeStart);
  return symbolize(path, codeOffsets).map((frames) => frames.map(({ position }) => position));
}

/** The file offsets, as wasm-objdump shows them, of the division in `inspect/trap.c` and of the call that leads there. */
export function trapOffsets(path) {
  const listing = output('wasm-objdump', ['-d', path]);
  return [/^ (\w+):.*i32\.div_s/m, /^ (\w+):.*call \d+ <summarize>/m].map((line) =>
    Number(`0x${line.exec(listing)[1]}`),
  );
}
