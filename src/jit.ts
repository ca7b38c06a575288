// `redwarf/jit`: apart from the main entry, because it needs Linux and koffi.
/// <reference lib="esnext.disposable" preserve="true" />
export { JitSession, type JitSessionOptions } from './embed/session.js';
export { EnvironmentError } from './errors.js';
export { type RegisteredImage, type RegisterOptions, registerImage } from './jit/register.js';
