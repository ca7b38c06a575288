import { ffi } from '../../jit/native.js';
import { layout } from './layout.js';
import { ARCH } from './processor.js';

/** Why this engine cannot give a full session here, if so. */
export function obstacle(): string | undefined {
  if (process.platform !== 'linux' || process.arch !== ARCH.node)
    return `this is ${process.platform} on ${process.arch}`;
  if (!layout) return `the frames of Node ${process.versions.node} have not been checked`;
  try {
    ffi();
    return undefined;
  } catch {
    return 'the optional package koffi is missing';
  }
}
