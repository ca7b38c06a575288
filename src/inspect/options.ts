import type { TransformOptions } from '../../transform/options.js';
import { InputError } from '../read/errors.js';

/** The options that say which module to read and where its debug information is. */
export type SourceOptions = Pick<TransformOptions, 'module' | 'resolve' | 'prefixMap' | 'listing' | 'strict'>;

export function failIfStrict(damage: string[], { strict }: SourceOptions): void {
  if (strict && damage.length > 0) throw new InputError(damage[0]);
}
