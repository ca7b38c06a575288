export { type DumpOptions, dump } from './dump/dump.js';
export { formatDump } from './dump/text.js';
export type { Dump } from './dump/types.js';
export type { LookupOptions } from './lookup/locator.js';
export { lookup } from './lookup/lookup.js';
export { formatLookup } from './lookup/text.js';
export { lookupTrace } from './lookup/trace.js';
export type { Lookup, LookupFrame, LookupResult, TraceLookup } from './lookup/types.js';
