import type { CommandModule, InferredOptionTypes, Options } from 'yargs';
import { naming } from '../errors.js';
import { moduleFlags, pathFlag } from '../module-flags.js';
import { outputFlags, writeAttached } from './attach.js';

const flags = {
  ...outputFlags,
  wavm: { ...pathFlag('The WAVM program'), default: 'wavm' },
  llc: pathFlag("LLVM's llc, version 19 or later [default: the newest llc-N on PATH, or llc]"),
  ...moduleFlags,
} as const satisfies Record<string, Options>;

type Arguments = InferredOptionTypes<typeof flags> & { wasm: string; '--'?: string[] };

export const wavmCompile: CommandModule<object, Arguments> = {
  command: 'wavm-compile <wasm>',
  describe: 'Precompile a module for WAVM so that its variables can be seen',
  builder: (yargs) =>
    yargs
      .usage('$0 wavm-compile <wasm> -o OUT [options] [-- arguments for wavm compile]')
      .positional('wasm', { type: 'string', demandOption: true, describe: 'The module, built with -g' })
      .nargs('wasm', 1)
      .options(flags)
      .example('$0 wavm-compile app.wasm -o app.debug.wasm', 'Then: gdb --args wavm run --precompiled app.debug.wasm')
      .example('$0 wavm-compile app.wasm -o out.wasm --llc llc-21 -- --enable atomics', 'Choose llc; enable a feature'),
  async handler(argv) {
    const { readModule } = await import('../module-input.js');
    const { checkOutputs } = await import('../files.js');
    const { compilePinned } = await import('../../engines/wavm/compile.js');
    const { attach } = await import('../../engines/attach.js');
    const { addListing } = await import('../listing.js');
    const { bytes, options, paths } = await readModule(argv.wasm, argv);
    const listing = await naming({ module: argv.wasm }, () =>
      addListing({ bytes, options }, argv.output, argv.listing),
    );
    checkOutputs([argv.output, argv.report, listing[0]?.path], paths);
    const build = { wavm: argv.wavm, llc: argv.llc, wavmArgs: argv['--'] ?? [] };
    const result = await naming({ module: argv.wasm }, async () =>
      attach(bytes, await compilePinned(bytes, build), options),
    );
    await writeAttached(result, argv, listing);
  },
};
