import type { Adapter } from './adapter.js';

/** The first that recognizes an artifact gets it. */
export const adapters: Adapter[] = [];
