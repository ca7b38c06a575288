import type { Argv, CommandModule } from 'yargs';
import type { ArtifactMap } from '../../map/types.js';
import { EXIT, naming } from '../errors.js';
import { moduleFlags, pathFlag } from '../module-flags.js';
import { jsonFlag } from './inspect-options.js';

const { 'prefix-map': _, ...sourceFlags } = moduleFlags;

const builder = (yargs: Argv) =>
  yargs
    .positional('file', { type: 'string', demandOption: true, describe: 'Wasm module or component' })
    .positional('compiled', { type: 'string', describe: 'The ELF file that the map describes' })
    .nargs({ file: 1, compiled: 1 })
    .options({
      map: { ...pathFlag('The offset map to check'), demandOption: true },
      json: jsonFlag,
      ...sourceFlags,
      strict: { type: 'boolean', describe: 'Fail on warnings too' },
    })
    .example('$0 check app.wasm --map map.json', 'List the mistakes of a map, and how much it covers')
    .example('$0 check app.wasm app.o --map map.json', 'Look its symbols up too');

export const checkCommand: CommandModule<object, Awaited<ReturnType<typeof builder>['argv']>> = {
  command: 'check <file> [compiled]',
  describe: 'Check an offset map against its module',
  builder: builder as never,
  async handler(argv) {
    const [{ check, formatCheck }, { readModule }, { readInput, readMapFile }, { jsonChunks, print, warn }] =
      await Promise.all([
        import('../../inspect/index.js'),
        import('../module-input.js'),
        import('../files.js'),
        import('../print.js'),
      ]);
    const { bytes, options } = await readModule(argv.file, argv);
    const map = (await readMapFile(argv.map)) as ArtifactMap;
    const artifact = argv.compiled === undefined ? undefined : await readInput(argv.compiled, 'artifact');
    const names = { module: argv.file, map: argv.map, artifact: argv.compiled };
    const result = await naming(names, () => check(bytes, map, { ...options, artifact }));
    await print(argv.json ? jsonChunks(result) : [formatCheck(result)]);
    warn(result.damage);
    if (!result.ok) process.exitCode = EXIT.badInput;
  },
};
