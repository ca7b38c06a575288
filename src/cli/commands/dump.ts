import type { Argv, CommandModule } from 'yargs';
import { DUMP_SECTIONS } from '../../inspect/dump/types.js';
import { naming } from '../errors.js';
import { moduleFlags, pathFlag } from '../module-flags.js';
import { jsonFlag, parseAddress } from './inspect-options.js';

const { 'prefix-map': _, ...sourceFlags } = moduleFlags;

const builder = (yargs: Argv) =>
  yargs
    .positional('file', { type: 'string', demandOption: true, describe: 'Wasm module, component or ELF file' })
    .nargs('file', 1)
    .options({
      section: { array: true, requiresArg: true, choices: DUMP_SECTIONS, describe: 'Print only this part' },
      name: pathFlag('Print only what has this name'),
      address: pathFlag('Print only what describes this code offset or, in ELF, this address'),
      stable: { type: 'boolean', describe: 'Leave out offsets, encodings and versions, for golden files' },
      json: jsonFlag,
      ...sourceFlags,
    })
    .example('$0 dump app.wasm --name main', 'One function: its entries and lines')
    .example('$0 dump component.wasm --module 2 --section lines', "A core module's line tables")
    .example('$0 dump out.elf --stable > expected.txt', 'A golden file');

export const dumpCommand: CommandModule<object, Awaited<ReturnType<typeof builder>['argv']>> = {
  command: 'dump <file>',
  describe: 'Print the debug information of a Wasm or ELF file',
  builder: builder as never,
  async handler(argv) {
    const [{ dumpLazily }, { dumpChunks }, { failIfStrict }, { readModule }, { jsonChunks, print }] = await Promise.all(
      [
        import('../../inspect/dump/dump.js'),
        import('../../inspect/dump/text.js'),
        import('../../inspect/options.js'),
        import('../module-input.js'),
        import('../print.js'),
      ],
    );
    const { inflateSection } = await import('../../native/debug-sections.js');
    const address = argv.address === undefined ? undefined : Number(parseAddress(argv.address));
    const { bytes, options } = await readModule(argv.file, argv);
    await naming({ module: argv.file, artifact: argv.file }, async () => {
      const dump = dumpLazily(bytes, {
        ...options,
        sections: argv.section,
        name: argv.name,
        address,
        stable: argv.stable,
        inflate: inflateSection,
      });
      const chunks = argv.json ? jsonChunks(dump) : dumpChunks(dump);
      // Under --strict nothing is printed until all has been read.
      const ready = options.strict ? [...chunks] : chunks;
      failIfStrict(dump.damage, options);
      await print(ready);
      if (dump.modules && dump.module === undefined) console.error('note: choose a core module with --module N');
    });
  },
};
