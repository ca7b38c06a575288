// All that the engine knows of the processor comes through here.
export * from './x64/frames.js';
export * from './x64/instructions.js';
export { routine, trapStub } from './x64/routines.js';

/** As Node and as offset maps name it. */
export const ARCH = { node: 'x64', map: 'x86_64' } as const;
