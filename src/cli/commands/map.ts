import type { CommandModule } from 'yargs';
import { packOffsets, unpackOffsets } from '../../map/packed.js';
import type { MapFunction } from '../../map/types.js';
import { naming, tell } from '../errors.js';
import { pathFlag } from '../module-flags.js';
import { type ArtifactArguments, artifactArguments, readArtifactInputs } from './artifact-options.js';

function spelled({ offsets }: MapFunction, packed: boolean): MapFunction['offsets'] {
  if (typeof offsets === 'string') return packed ? offsets : unpackOffsets(offsets);
  return packed ? packOffsets(offsets) : offsets;
}

export const mapCommand: CommandModule<object, ArtifactArguments & { output: string; packed?: boolean }> = {
  command: 'map <wasm> <compiled>',
  describe: "Write the offset map of an ahead-of-time compiler's output",
  builder: (yargs) =>
    artifactArguments(yargs)
      .option('output', { ...pathFlag('Where the map goes'), alias: 'o', default: '-' })
      .option('packed', { type: 'boolean', describe: 'Write offsets in base64, which is smaller and faster to read' })
      .example('$0 map app.wasm app.cwasm -o map.json', 'Derive the map from what Wasmtime compiled'),
  async handler(argv) {
    const [{ deriveMap }, { writeOutputs }] = await Promise.all([
      import('../../engines/derive.js'),
      import('../files.js'),
    ]);
    const { wasm, compiled, options, paths, names } = await readArtifactInputs(argv);
    const { map, notes } = await naming(names, () => deriveMap(wasm, compiled, options));
    for (const entry of map.functions) entry.offsets = spelled(entry, argv.packed ?? false);
    await writeOutputs([{ path: argv.output, data: `${JSON.stringify(map)}\n` }], [...paths, argv.compiled]);
    for (const note of notes) tell(`note: ${note}`);
  },
};
