import { readFileSync } from 'node:fs';
import { describeModule } from '../../../transform/describe.js';
import type { TransformOptions } from '../../../transform/options.js';
import type { DebugInfo } from '../../read/dwarf/load.js';
import { InputError } from '../../read/errors.js';
import { selectModule } from '../../read/wasm/component.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { isComponent } from '../../read/wasm/sections.js';
import { fileResolver } from '../../system/file-resolver.js';
import type { LaunchRequest } from '../engine.js';
import type { MachineImage } from '../shared/machine/machine.js';
import { describe } from './image.js';
import { type InstrumentOptions, instrument } from './instrument.js';

export interface Prepared {
  module: WasmModule;
  /** The instrumented module. */
  bytes: Uint8Array<ArrayBuffer>;
  image: MachineImage;
}

/** The request's module, and what is known of its source. */
export function readRequested(request: LaunchRequest): {
  module: WasmModule;
  debugInfo: DebugInfo;
  options: TransformOptions;
} {
  const file = readFileSync(request.modulePath);
  if (isComponent(file) && request.options.module === undefined) {
    throw new InputError(
      'this engine cannot run a component: use --engine wasmtime, or run one core module with --module',
    );
  }
  const module = selectModule(file, request.options.module);
  const options = { ...request.options, resolve: fileResolver(request.search ?? { modulePath: request.modulePath }) };
  return { module, debugInfo: describeModule(module, options), options };
}

/** Reads, instruments and describes the request's module. `adapt` may first change anything but the code's offsets. */
export function prepare(
  request: LaunchRequest,
  how: InstrumentOptions | ((module: WasmModule) => InstrumentOptions),
  adapt: (module: WasmModule) => WasmModule = (module) => module,
): Prepared {
  const { module, debugInfo, options } = readRequested(request);
  const { bytes, layout } = instrument(adapt(module), debugInfo, typeof how === 'function' ? how(module) : how);
  return { module, bytes, image: { ...describe(module, debugInfo, layout, options), name: request.modulePath } };
}
