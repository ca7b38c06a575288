// What llvm-symbolizer says of an attached file, beside what follows from its two inputs alone.
import { readFileSync } from 'node:fs';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { output } from '../support/index.js';
import { disassemble } from './emit-ir.js';

/** For each address, its frames from the innermost out. */
function symbolize(path, addresses) {
  const input = addresses.map((address) => `0x${address.toString(16)}\n`).join('');
  const answers = output('llvm-symbolizer', [`--obj=${path}`, '--output-style=JSON', '--functions=short'], { input });
  return answers
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).Symbol);
}

const described = (frames) => frames.map((frame) => `${frame.FunctionName}:${frame.Line}:${frame.Column}`).join(' < ');

/** `{ address, expected, actual }` for each native instruction that has a source line. */
export function compareFrames({ module, compiled, attached, prefix = 'functionDef', lines = 'ordinals' }) {
  const { codeStart } = new WasmModule(readFileSync(module));
  const functions = disassemble(module);
  const offsetOf = ({ FunctionName, Line }) => {
    if (lines === 'ordinals') return functions[FunctionName.slice(prefix.length)][Line].fileOffset - codeStart;
    return lines === 'file-offsets' ? Line - codeStart : Line;
  };
  const listing = output('llvm-objdump', ['-d', '--no-show-raw-insn', compiled]);
  const addresses = listing.match(/^ *[0-9a-f]+:/gm).map((text) => Number.parseInt(text, 16));
  const stacks = symbolize(compiled, addresses)
    .map((frames, i) => ({ address: addresses[i], frames }))
    .filter(({ frames }) => frames.every(({ FunctionName, Line }) => FunctionName.startsWith(prefix) && Line > 0));

  const inSource = symbolize(
    module,
    stacks.flatMap(({ frames }) => frames.map(offsetOf)),
  ).values();
  const actual = symbolize(
    attached,
    stacks.map(({ address }) => address),
  );
  return stacks
    .map(({ address, frames }, i) => ({
      address,
      source: frames.flatMap(() => inSource.next().value),
      shown: actual[i],
    }))
    .filter(({ source }) => source.every(({ Line }) => Line > 0))
    .map(({ address, source, shown }) => ({ address, expected: described(source), actual: described(shown) }));
}
