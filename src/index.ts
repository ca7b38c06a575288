export { type EhFrame, type EhFrameOptions, ehFrame } from '../transform/eh-frame.js';
export { type InstanceMap, type OpenModule, openModule } from '../transform/open-module.js';
export type { Resolver, TransformOptions } from '../transform/options.js';
export type { Loss, LossReason, Report } from '../transform/report.js';
export { type TransformResult, transform } from '../transform/transform.js';
export * from './inspect/index.js';
export { packOffsets, unpackOffsets } from './map/packed.js';
export type * from './map/types.js';
export { InputError } from './read/errors.js';
