import { statSync } from 'node:fs';
import { basename } from 'node:path';
import type { CommandModule, InferredOptionTypes, Options } from 'yargs';
import type { AttachedInPieces } from '../../engines/attach.js';
import type { ArtifactMap } from '../../map/types.js';
import { naming, tell, UsageError } from '../errors.js';
import { listingFlag, pathFlag } from '../module-flags.js';
import type { Output } from '../outputs.js';
import { type ArtifactArguments, artifactArguments, readArtifactInputs } from './artifact-options.js';

export const outputFlags = {
  output: { ...pathFlag('Where the result goes'), alias: 'o', demandOption: true },
  report: pathFlag('Write what was translated and what was lost, as JSON'),
  ...listingFlag,
} as const satisfies Record<string, Options>;

type Destinations = InferredOptionTypes<typeof outputFlags> & { 'separate-debug'?: string; map?: string };

/** Writes all the files or none, then sums up the report. */
export async function writeAttached(
  result: AttachedInPieces,
  to: Destinations,
  listing: Output[],
  mode?: number,
): Promise<void> {
  const { writeOutputs } = await import('../files.js');
  const { summarize } = await import('../../../transform/report.js');
  const { artifact, debugFile, report } = result;
  const debugPath = to['separate-debug'];
  if (debugPath && !debugFile) throw new UsageError(`--separate-debug does not apply to ${result.engine}'s output`);
  await writeOutputs([
    ...listing,
    ...(debugPath && debugFile ? [{ path: debugPath, data: debugFile }] : []),
    ...(to.report ? [{ path: to.report, data: `${JSON.stringify(report, null, 2)}\n` }] : []),
    { path: to.output, data: artifact, mode },
  ]);
  tell([`redwarf: ${summarize(report)}`, ...report.notes.map((note) => `note: ${note}`)].join('\n'));
}

export const attachCommand: CommandModule<object, ArtifactArguments & Destinations> = {
  command: 'attach <wasm> <compiled>',
  describe: "Put source-level DWARF into an ahead-of-time compiler's output",
  builder: (yargs) =>
    artifactArguments(yargs)
      .options(outputFlags)
      .option('map', {
        ...pathFlag("The compiler's own offset map, for any ELF object, executable or shared library"),
        conflicts: ['generated-c', 'instance', 'symbol-prefix'],
      })
      .option('separate-debug', pathFlag('Strip the result, and write its debug information to this file'))
      .example('$0 attach app.wasm app.o --map map.json -o app.o', "Add DWARF to your own compiler's object")
      .example('$0 attach app.wasm app.cwasm -o app.cwasm', 'Add DWARF to what Wasmtime compiled, in place')
      .example(
        '$0 attach app.wasm host -o host.debug --report report.json',
        'The same for a program built with wasm2c',
      ),
  async handler(argv) {
    const { checkOutputs, readMapFile } = await import('../files.js');
    const { attachInPieces } = await import('../../engines/attach.js');
    const { addListing } = await import('../listing.js');
    const { wasm, compiled, options, paths, names } = await readArtifactInputs(argv);
    const map = argv.map === undefined ? undefined : ((await readMapFile(argv.map)) as ArtifactMap);
    names.map = argv.map ?? names.map;
    const debugPath = argv['separate-debug'];
    const listing = await naming(names, () => addListing({ bytes: wasm, options }, argv.output, argv.listing));
    checkOutputs([argv.output, argv.report, debugPath, listing[0]?.path], [...paths, argv.map]);
    checkOutputs([argv.report, debugPath], [argv.compiled]);
    const separateDebug = debugPath && basename(debugPath);
    const result = await naming(names, () => attachInPieces(wasm, compiled, { ...options, map, separateDebug }));
    await writeAttached(
      result,
      argv,
      listing,
      argv.compiled === '-' ? undefined : statSync(argv.compiled).mode & 0o777,
    );
  },
};
