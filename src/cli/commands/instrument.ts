import type { CommandModule } from 'yargs';
import type { ChannelName } from '../../engines/portable/hosts/for-any-host.js';
import { naming } from '../errors.js';
import { last, type ModuleFlags, moduleFlags, pathFlag } from '../module-flags.js';

/** Nothing is translated yet, so these have nothing to act on. */
const { strict: _strict, 'prefix-map': _prefixMap, ...readingFlags } = moduleFlags;

type Arguments = ModuleFlags & { file: string; output: string; channel?: ChannelName };

export const instrumentCommand: CommandModule<object, Arguments> = {
  command: 'instrument <file>',
  describe: 'Rewrite a module so that it can be debugged in any host, or from its core dump',
  builder: (yargs) =>
    yargs
      .positional('file', { type: 'string', demandOption: true, describe: 'A module, built with -g' })
      .nargs('file', 1)
      .option('output', { ...pathFlag('Where the rewritten module goes'), alias: 'o', demandOption: true })
      .option('channel', {
        choices: ['wasi', 'socket', 'none'] as const,
        coerce: last<ChannelName>,
        describe: "How it reaches the debugger: WASI's files, two imports, or not at all [default: wasi]",
      })
      .options(readingFlags)
      .example('$0 instrument app.wasm -o debuggable.wasm', 'Then use debug --connect, or debug --core'),
  async handler(argv) {
    const [{ instrumentForAnyHost }, { readModule }, { writeOutputs }] = await Promise.all([
      import('../../engines/portable/hosts/for-any-host.js'),
      import('../module-input.js'),
      import('../outputs.js'),
    ]);
    const { bytes, options, paths } = await readModule(argv.file, argv);
    const data = await naming({ module: argv.file }, () => instrumentForAnyHost(bytes, options, argv.channel));
    await writeOutputs([{ path: argv.output, data }], paths);
  },
};
