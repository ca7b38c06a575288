import { existsSync } from 'node:fs';
import type { Argv, CommandModule } from 'yargs';
import type { TraceModule } from '../../inspect/index.js';
import { ADDRESS_KINDS, type Lookup, type TraceLookup } from '../../inspect/lookup/types.js';
import type { OffsetMap } from '../../map/types.js';
import { naming, UsageError } from '../errors.js';
import { type ModuleFlags, moduleFlags, pathFlag } from '../module-flags.js';
import { jsonFlag, parseAddress } from './inspect-options.js';

const builder = (yargs: Argv) =>
  yargs
    .positional('file', { type: 'string', demandOption: true, describe: 'Wasm module or component' })
    .positional('addresses', {
      type: 'string',
      array: true,
      describe: 'With none, a trace is read from standard input, and more modules may follow the first',
    })
    .nargs('file', 1)
    .options({
      kind: { ...pathFlag('What the addresses are [default: the kind that fits them]'), choices: ADDRESS_KINDS },
      map: pathFlag('Offset map, for native addresses and native locations'),
      variables: { type: 'boolean', describe: 'List the variables in scope and where they are' },
      'symbol-map': pathFlag("Emscripten's symbol map [default: app.js.symbols, beside app.wasm]"),
      json: jsonFlag,
      ...moduleFlags,
    })
    .example('$0 lookup app.wasm 0x1c4', 'The source line and inlined calls of an offset')
    .example('$0 lookup app.wasm 0x40 --map map.json --variables', 'The variables at a native address')
    .example('node app.js 2>&1 | $0 lookup app.wasm', 'A trap trace with source positions')
    .example('$0 lookup app.wasm side.wasm < trace.txt', 'A trace through two modules');

type Arguments = Awaited<ReturnType<typeof builder>['argv']>;

const isModule = (word: string): boolean =>
  /\.(wasm|wat)$/i.test(word) || (!/^(0x)?[\da-f]+$/i.test(word) && existsSync(word));

/** Emscripten names the map after its output, which is the script or the page. */
function symbolMapBeside(file: string): string | undefined {
  const stem = file.replace(/(\.wasm)?(\.debug)?\.wasm$/, '');
  return ['js', 'mjs', 'html', 'wasm'].map((ending) => `${stem}.${ending}.symbols`).find((path) => existsSync(path));
}

async function readSubject(
  file: string,
  flags: ModuleFlags & Partial<Pick<Arguments, 'map' | 'symbol-map'>>,
): Promise<TraceModule> {
  const [{ readModule }, { readInput, readMapFile }] = await Promise.all([
    import('../module-input.js'),
    import('../files.js'),
  ]);
  const { bytes, options } = await readModule(file, flags);
  const map = flags.map === undefined ? undefined : ((await readMapFile(flags.map)) as OffsetMap);
  const symbolPath = flags['symbol-map'] ?? symbolMapBeside(file);
  const symbolMap = symbolPath === undefined ? undefined : new TextDecoder().decode(await readInput(symbolPath));
  return { ...options, bytes, file, map, symbolMap };
}

function traceWarnings({ lines }: TraceLookup): string[] {
  if (!lines.some(({ result }) => result)) return ['standard input has no Wasm frames'];
  const isAssumed = lines.some(({ result }) => result?.assumed);
  return isAssumed
    ? ['the frames fit, but the trace does not name this module: make sure that it is the one that ran']
    : [];
}

export const lookupCommand: CommandModule<object, Arguments> = {
  command: 'lookup <file> [addresses..]',
  describe: 'Find the source position of an address, or of each frame of a trap trace',
  builder: builder as never,
  async handler(argv) {
    const words = argv.addresses ?? [];
    const more = words.filter(isModule);
    const addresses = words.filter((word) => !isModule(word)).map(parseAddress);
    if (addresses.length > 0 && more.length > 0)
      throw new UsageError('addresses go with one module, and a trace with several');
    if (addresses.length === 0 && process.stdin.isTTY) throw new UsageError('give addresses, or pipe a trap trace in');
    if (addresses.length === 0 && argv.kind) throw new UsageError('--kind is for addresses, not for a trace');
    if (argv.kind === 'native' && !argv.map) throw new UsageError('--kind native needs --map');
    const [{ lookup, lookupTrace, formatLookup }, { readInput }, output] = await Promise.all([
      import('../../inspect/index.js'),
      import('../files.js'),
      import('../print.js'),
    ]);
    const { variables, strict } = argv;
    const first = await readSubject(argv.file, argv);
    let found: Lookup | TraceLookup;
    if (addresses.length > 0) {
      const options = { ...first, kind: argv.kind as (typeof ADDRESS_KINDS)[number], variables };
      found = await naming({ module: argv.file, map: argv.map }, () => lookup(first.bytes, addresses, options));
    } else {
      const modules = [first];
      // The flags that name one module's files are the first's.
      const shared = { 'prefix-map': argv['prefix-map'], 'dwo-dir': argv['dwo-dir'] };
      for (const file of new Set(more)) if (file !== argv.file) modules.push(await readSubject(file, shared));
      const trace = new TextDecoder().decode(await readInput('-'));
      found = await naming({ map: argv.map }, () => lookupTrace(modules, trace, { variables, strict }));
    }
    await output.print(argv.json ? output.jsonChunks(found) : [formatLookup(found)]);
    output.warn([...found.damage, ...('lines' in found ? traceWarnings(found) : [])]);
  },
};
