// `redwarf/jit`: apart from the main entry, because it needs Linux and koffi.
export { JitSession } from './embed/session.js';
export { EnvironmentError } from './errors.js';
export { type RegisteredImage, registerImage } from './jit/register.js';
