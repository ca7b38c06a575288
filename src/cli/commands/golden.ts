import type { Argv, CommandModule } from 'yargs';
import type { ArtifactMap } from '../../map/types.js';
import { naming } from '../errors.js';
import { moduleFlags, pathFlag } from '../module-flags.js';

const builder = (yargs: Argv) =>
  yargs
    .positional('file', { type: 'string', demandOption: true, describe: 'Wasm module or component' })
    .nargs('file', 1)
    .options({
      map: { ...pathFlag("Your compiler's offset map"), demandOption: true },
      output: { ...pathFlag('Where the text goes'), alias: 'o', default: '-' },
      name: pathFlag('Pin only the function of this name'),
      ...moduleFlags,
    })
    .example('$0 golden app.wasm --map map.json -o app.golden', 'Write or renew a golden file')
    .example('$0 golden app.wasm --map map.json | diff -u app.golden -', 'Fail if anything has changed');

export const goldenCommand: CommandModule<object, Awaited<ReturnType<typeof builder>['argv']>> = {
  command: 'golden <file>',
  describe: 'Print a map and its DWARF as text that is the same in every run',
  builder: builder as never,
  async handler(argv) {
    const { golden } = await import('../../inspect/golden/golden.js');
    const { readModule } = await import('../module-input.js');
    const { readMapFile, writeOutputs } = await import('../files.js');
    const { bytes, options, paths } = await readModule(argv.file, argv);
    const map = (await readMapFile(argv.map)) as ArtifactMap;
    const data = await naming({ module: argv.file, map: argv.map }, () =>
      golden(bytes, map, { ...options, name: argv.name }),
    );
    await writeOutputs([{ path: argv.output, data }], [...paths, argv.map]);
  },
};
