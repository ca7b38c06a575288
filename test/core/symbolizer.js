import { output } from '../support/index.js';

/** For each address, llvm-symbolizer's frames, innermost first. */
export function symbolize(file, addresses) {
  const input = addresses.map((address) => `0x${address.toString(16)}\n`).join('');
  const text = output('llvm-symbolizer', [`--obj=${file}`, '--output-style=JSON', '--functions=short'], { input });
  return text
    .trim()
    .split('\n')
    .map((line) =>
      JSON.parse(line).Symbol.map(({ FunctionName, FileName, Line, Column, Discriminator }) => ({
        name: FunctionName,
        position: Line === 0 ? '' : `${FileName}:${Line}:${Column}`,
        discriminator: Line === 0 ? 0 : Discriminator,
      })),
    );
}

/** `nop`, `block`, `loop`, `try`, `end` and the catches. Their code is on no line, since branches pass over it. */
export const isStructure = (code, offset) => [0x01, 0x02, 0x03, 0x06, 0x07, 0x0b, 0x18, 0x19].includes(code[offset]);
