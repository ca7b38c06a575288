import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { describeModule } from '../../../transform/describe.js';
import type { TransformOptions } from '../../../transform/options.js';
import { noteworthyLosses } from '../../../transform/report.js';
import { Program } from '../../../transform/source/program.js';
import type { DebugInfo } from '../../read/dwarf/load.js';
import { InputError } from '../../read/errors.js';
import type { Resolver } from '../../read/resolver.js';
import { selectModule } from '../../read/wasm/component.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { isComponent } from '../../read/wasm/sections.js';
import { cacheKey, renameFolder } from '../../system/cache.js';
import { ConsultedFiles } from '../../system/consulted-files.js';
import { fileResolver } from '../../system/file-resolver.js';
import type { LaunchRequest } from '../engine.js';
import type { MachineImage } from '../shared/machine/machine.js';
import { describe, processorFor } from './image.js';
import { type InstrumentOptions, instrument } from './instrument.js';

export interface Prepared {
  module: WasmModule;
  /** The instrumented module. */
  bytes: Uint8Array<ArrayBuffer>;
  image: MachineImage;
}

type Kept = Omit<MachineImage, 'module' | 'processor' | 'program'> & {
  bytes: Prepared['bytes'];
  notes: string[];
  /** The name of the session's folder, where a listing lies. */
  folder: string;
};

function readModule({ modulePath, options }: LaunchRequest): WasmModule {
  const file = readFileSync(modulePath);
  if (isComponent(file) && options.module === undefined) {
    throw new InputError(
      'this engine cannot run a component: use --engine wasmtime, or run one core module with --module',
    );
  }
  return selectModule(file, options.module);
}

const resolverOf = ({ search, modulePath }: LaunchRequest): Resolver => fileResolver(search ?? { modulePath });

/** The request's module, and what is known of its source. */
export function readRequested(request: LaunchRequest): {
  module: WasmModule;
  debugInfo: DebugInfo;
  options: TransformOptions;
} {
  const module = readModule(request);
  const options = { ...request.options, resolve: resolverOf(request) };
  return { module, debugInfo: describeModule(module, options), options };
}

/** Reads, instruments and describes the request's module. `adapt` may first change anything but the code's offsets. */
export function prepare(
  request: LaunchRequest,
  how: InstrumentOptions | ((module: WasmModule) => InstrumentOptions),
  adapt: (module: WasmModule) => WasmModule = (module) => module,
): Prepared {
  const module = readModule(request);
  const [adapted, way] = [adapt(module), typeof how === 'function' ? how(module) : how];
  const files = new ConsultedFiles(resolverOf(request));
  const options = { ...request.options, resolve: files.resolve };
  const folder = basename(request.scratch);
  const key = cacheKey('portable', adapted.bytes, way, JSON.stringify(options).replaceAll(folder, ''));

  let program: Program | undefined;
  let kept = files.read<Kept>(key);
  if (!kept) {
    const debugInfo = describeModule(module, options);
    const { bytes, layout } = instrument(adapted, debugInfo, way);
    const { code, host, globals, elf, report, ...image } = describe(module, debugInfo, layout, options);
    program = image.program;
    kept = { bytes, layout, code, host, globals, elf, folder, notes: noteworthyLosses(report) };
    files.write(key, kept);
  }
  const { bytes, notes, folder: old, elf, ...placed } = kept;
  for (const note of notes) console.error(`redwarf: ${note}`);
  const image = {
    ...{ ...placed, module, name: request.modulePath, processor: processorFor(module) },
    elf: renameFolder(elf, old, folder),
    get program() {
      program ??= new Program(module, describeModule(module, options));
      return program;
    },
  };
  return { module, bytes, image };
}
