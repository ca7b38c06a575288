import { writeFileSync } from 'node:fs';
import { describeModule } from '../../../../transform/describe.js';
import type { Listing } from '../../../../transform/options.js';
import { chosenModules } from '../../../read/wasm/component.js';
import { fileResolver } from '../../../system/file-resolver.js';
import { type Choice, chooseListing } from '../../../wasm/choose-listing.js';
import type { HostRequest } from '../launch.js';

/** The session's listing is of an earlier build. The new text takes its path, which the debugger's settings name. */
export async function relist(bytes: Uint8Array, request: HostRequest, { path }: Listing): Promise<Choice> {
  const options = { ...request.options, listing: undefined, resolve: fileResolver(request.search ?? {}) };
  const modules = chosenModules(bytes, options);
  const described = modules.map((module) => describeModule(module, { resolve: options.resolve }));
  const wishes = { ...options, wanted: request.wantsListing, helpers: true, described };
  const choice = await chooseListing(modules, path, wishes);
  if (choice.listing) writeFileSync(path, choice.listing.text);
  return choice;
}
