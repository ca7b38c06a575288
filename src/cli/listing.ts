import { resolve } from 'node:path';
import { chosenModules } from '../read/wasm/component.js';
import { chooseListing } from '../wasm/choose-listing.js';
import { tell, UsageError } from './errors.js';
import type { ModuleInput } from './module-input.js';
import type { Output } from './outputs.js';

/** Applies `--listing` for a command that writes `output`: sets the option, and returns `OUTPUT.wat` to write too. */
export async function addListing(
  { bytes, options }: Pick<ModuleInput, 'bytes' | 'options'>,
  output: string,
  wanted?: boolean,
): Promise<Output[]> {
  if (output === '-' || output.startsWith('/dev/')) {
    if (wanted) throw new UsageError('--listing writes OUTPUT.wat, so the output has to be a file');
    return [];
  }
  const wishes = { ...options, wanted, helpers: false };
  const { listing, note } = await chooseListing(chosenModules(bytes, options), resolve(`${output}.wat`), wishes);
  if (note) tell(`redwarf: ${note}`);
  if (!listing) return [];
  options.listing = listing;
  return [{ path: `${output}.wat`, data: listing.text }];
}
