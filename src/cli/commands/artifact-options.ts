import type { Argv, InferredOptionTypes, Options } from 'yargs';
import type { AttachOptions } from '../../engines/adapter.js';
import { type ModuleFlags, moduleFlags, pathFlag } from '../module-flags.js';

/** The adapters' own flags, for both `attach` and `map`. */
const adapterFlags = {
  'generated-c': {
    type: 'string',
    array: true,
    requiresArg: true,
    describe: 'wasm2c: the generated C or its folder, if it has moved since it was compiled',
  },
  instance: pathFlag("wasm2c: the static variable that is the host's only instance"),
  'symbol-prefix': pathFlag('Other LLVM-based compilers: function symbols are this and a number'),
  'line-numbers': {
    choices: ['ordinals', 'ordinals-from-1', 'code-offsets', 'file-offsets'],
    implies: 'symbol-prefix',
    describe: "What that compiler's line numbers are [default: ordinals]",
  },
} as const satisfies Record<string, Options>;

type AdapterFlags = Partial<InferredOptionTypes<typeof adapterFlags>>;

export type ArtifactArguments = ModuleFlags & AdapterFlags & { wasm: string; compiled: string };

function adapterOptions(flags: AdapterFlags): AttachOptions {
  return {
    generatedC: flags['generated-c'],
    instance: flags.instance,
    symbolPrefix: flags['symbol-prefix'],
    lineNumbers: flags['line-numbers'],
  };
}

export function artifactArguments(yargs: Argv) {
  return yargs
    .positional('wasm', { type: 'string', demandOption: true, describe: 'The module or component that was compiled' })
    .positional('compiled', { type: 'string', demandOption: true, describe: 'What the compiler made of it' })
    .nargs({ wasm: 1, compiled: 1 })
    .options(moduleFlags)
    .options(adapterFlags);
}

/** Reads both inputs. `paths` are the module's files, without the artifact. */
export async function readArtifactInputs(argv: ArtifactArguments) {
  const [{ readModule }, { readInput }] = await Promise.all([import('../module-input.js'), import('../files.js')]);
  const { bytes, options, paths } = await readModule(argv.wasm, argv);
  const compiled = await readInput(argv.compiled, 'artifact');
  const names = { module: argv.wasm, artifact: argv.compiled, map: argv.compiled };
  return { wasm: bytes, compiled, options: { ...options, ...adapterOptions(argv) }, paths, names };
}
