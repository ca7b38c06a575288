// `redwarf/attach`: apart from the main entry, because it needs Node.
export type { AttachOptions } from './engines/adapter.js';
export { type AttachResult, attach } from './engines/attach.js';
export { type DerivedMap, deriveMap } from './engines/derive.js';
