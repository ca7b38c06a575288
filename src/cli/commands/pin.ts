import type { CommandModule } from 'yargs';
import { naming } from '../errors.js';
import { pathFlag } from '../module-flags.js';

export const pinCommand: CommandModule<object, { file: string; output: string; operands?: boolean }> = {
  command: 'pin <file>',
  describe: "Edit wasm2c's output so that values stay exact when it is compiled with -O2",
  builder: (yargs) =>
    yargs
      .positional('file', { type: 'string', demandOption: true, describe: 'A .c file that wasm2c wrote' })
      .nargs('file', 1)
      .option('output', { ...pathFlag('Where the pinned C goes; it may be the input'), alias: 'o', demandOption: true })
      .option('operands', { type: 'boolean', describe: 'Pin the operand stack too: more values, slower code' })
      .example('$0 pin app.c -o app.c', 'Pin the file in place, before compiling it'),
  async handler({ file, output, operands }) {
    const [{ pin }, { readInput, writeOutputs }] = await Promise.all([
      import('../../engines/wasm2c/pin.js'),
      import('../files.js'),
    ]);
    const source = await readInput(file, 'artifact');
    const data = await naming({ artifact: file }, () => pin(source, operands ? 'operands' : 'locals'));
    await writeOutputs([{ path: output, data }]);
  },
};
