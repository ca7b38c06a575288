import type { Argv, CommandModule } from 'yargs';
import { ADDRESS_KINDS } from '../../inspect/lookup/types.js';
import type { OffsetMap } from '../../map/types.js';
import { naming, UsageError } from '../errors.js';
import { moduleFlags, pathFlag } from '../module-flags.js';
import { jsonFlag, parseAddress } from './inspect-options.js';

const builder = (yargs: Argv) =>
  yargs
    .positional('file', { type: 'string', demandOption: true, describe: 'Wasm module or component' })
    .positional('addresses', {
      type: 'string',
      array: true,
      describe: 'With none, a trap trace is read from standard input',
    })
    .nargs('file', 1)
    .options({
      kind: { ...pathFlag('What the addresses are [default: the kind that fits them]'), choices: ADDRESS_KINDS },
      map: pathFlag('Offset map, for native addresses and native locations'),
      variables: { type: 'boolean', describe: 'List the variables in scope and where they are' },
      json: jsonFlag,
      ...moduleFlags,
    })
    .example('$0 lookup app.wasm 0x1c4', 'The source line and inlined calls of an offset')
    .example('$0 lookup app.wasm 0x40 --map map.json --variables', 'The variables at a native address')
    .example('node app.js 2>&1 | $0 lookup app.wasm', 'A trap trace with source positions');

type Arguments = Awaited<ReturnType<typeof builder>['argv']>;

export const lookupCommand: CommandModule<object, Arguments> = {
  command: 'lookup <file> [addresses..]',
  describe: 'Find the source position of an address, or of each frame of a trap trace',
  builder: builder as never,
  async handler(argv) {
    const addresses = (argv.addresses ?? []).map(parseAddress);
    if (addresses.length === 0 && process.stdin.isTTY) throw new UsageError('give addresses, or pipe a trap trace in');
    if (addresses.length === 0 && argv.kind) throw new UsageError('--kind is for addresses, not for a trace');
    if (argv.kind === 'native' && !argv.map) throw new UsageError('--kind native needs --map');
    const [{ lookup, lookupTrace, formatLookup }, { readModule }, { readInput, readMapFile }, output] =
      await Promise.all([
        import('../../inspect/index.js'),
        import('../module-input.js'),
        import('../files.js'),
        import('../print.js'),
      ]);
    const { bytes, options: source } = await readModule(argv.file, argv);
    const map = argv.map === undefined ? undefined : ((await readMapFile(argv.map)) as OffsetMap);
    const options = { ...source, map, kind: argv.kind as (typeof ADDRESS_KINDS)[number], variables: argv.variables };
    const trace = addresses.length === 0 ? new TextDecoder().decode(await readInput('-')) : undefined;
    const found = await naming({ module: argv.file, map: argv.map }, () =>
      trace === undefined ? lookup(bytes, addresses, options) : lookupTrace(bytes, trace, options),
    );
    await output.print(argv.json ? output.jsonChunks(found) : [formatLookup(found)]);
    output.warn(found.damage);
    if ('lines' in found && !found.lines.some(({ result }) => result))
      output.warn(['standard input has no Wasm frames']);
  },
};
