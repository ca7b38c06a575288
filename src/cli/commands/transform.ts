import type { CommandModule } from 'yargs';
import type { OffsetMap } from '../../map/types.js';
import { naming, tell } from '../errors.js';
import { listingFlag, type ModuleFlags, moduleFlags, pathFlag } from '../module-flags.js';
import { type PerfFlags, perfFlags, perfOutputs } from './perf-options.js';

interface Arguments extends ModuleFlags, PerfFlags {
  wasm: string;
  map: string;
  output: string;
  report?: string;
  listing?: boolean;
}

export const transformCommand: CommandModule<object, Arguments> = {
  command: 'transform <wasm>',
  describe: "Turn a module's DWARF into an ELF object, given the compiler's offset map",
  builder: (yargs) =>
    yargs
      .positional('wasm', { type: 'string', demandOption: true, describe: 'The module or component' })
      .nargs('wasm', 1)
      .option('map', { ...pathFlag('The offset map; - for standard input'), demandOption: true })
      .option('output', {
        ...pathFlag('Where the ELF object goes; - for standard output'),
        alias: 'o',
        demandOption: true,
      })
      .option('report', pathFlag('Where the JSON report goes'))
      .options(perfFlags)
      .options(moduleFlags)
      .options(listingFlag)
      .example('$0 transform app.wasm --map map.json -o app.elf', 'Write native DWARF for the code in map.json')
      .example('$0 transform app.wasm --map - -o -', 'Serve a host in any language through pipes'),
  async handler(argv) {
    const [{ transform }, { summarize }, { readMapFile, writeOutputs }, { readModule }] = await Promise.all([
      import('../../../transform/transform.js'),
      import('../../../transform/report.js'),
      import('../files.js'),
      import('../module-input.js'),
    ]);
    const { addListing } = await import('../listing.js');
    const input = await readModule(argv.wasm, argv);
    const { bytes, options, paths } = input;
    const map = (await readMapFile(argv.map)) as OffsetMap;
    const names = { module: argv.wasm, map: argv.map };
    const listingFile = await naming(names, () => addListing(input, argv.output, argv.listing));
    const { elf, report } = await naming(names, () => transform(bytes, map, options));
    const reportFile = argv.report ? [{ path: argv.report, data: `${JSON.stringify(report, null, 2)}\n` }] : [];
    await writeOutputs(
      [{ path: argv.output, data: elf }, ...listingFile, ...reportFile, ...(await perfOutputs(elf, argv))],
      [...paths, argv.map, argv.code],
    );
    tell([`redwarf: ${summarize(report)}`, ...report.notes.map((note) => `note: ${note}`)].join('\n'));
  },
};
