import type { TransformOptions } from '../../transform/options.js';
import { type DebugInfo, loadDebugInfo } from '../read/dwarf/load.js';
import { InputError } from '../read/errors.js';
import type { WasmModule } from '../read/wasm/module.js';

/** The options that say which module to read and where its debug information is. */
export type SourceOptions = Pick<TransformOptions, 'module' | 'resolve' | 'prefixMap' | 'strict'>;

export function debugInfoOf(module: WasmModule, _options: SourceOptions): DebugInfo {
  return loadDebugInfo(module);
}

export function failIfStrict(damage: string[], { strict }: SourceOptions): void {
  if (strict && damage.length > 0) throw new InputError(damage[0]);
}
