import { resolve } from 'node:path';
import { automaticListing } from '../text/automatic.js';
import { createListing } from '../text/listing.js';
import { UsageError } from './errors.js';
import type { ModuleInput } from './module-input.js';
import type { Output } from './outputs.js';

/** Applies `--listing` for a command that writes `output`: sets the option, and returns `OUTPUT.wat` to write too. */
export async function addListing({ bytes, options }: ModuleInput, output: string, wanted?: boolean): Promise<Output[]> {
  if (options.listing || wanted === false) return [];
  if (output === '-' || output.startsWith('/dev/')) {
    if (wanted) throw new UsageError('--listing writes OUTPUT.wat, so the output has to be a file');
    return [];
  }
  const path = resolve(`${output}.wat`);
  const { listing, note } = wanted
    ? { listing: await createListing(bytes, path, options), note: undefined }
    : await automaticListing(bytes, path, { ...options, helpers: false });
  if (note) console.error(`redwarf: ${note}`);
  if (!listing) return [];
  options.listing = listing;
  return [{ path: `${output}.wat`, data: listing.text }];
}
