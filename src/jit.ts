// `redwarf/jit`: apart from the main entry, because it needs Linux and koffi.
/// <reference lib="esnext.disposable" preserve="true" />

export { type RegisteredImage, type RegisterOptions, registerImage } from './jit/register.js';
export { JitSession, type JitSessionOptions } from './jit/session/session.js';
export { EnvironmentError } from './system/errors.js';
