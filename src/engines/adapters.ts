import type { Adapter } from './adapter.js';
import { wasm2c } from './wasm2c/adapter.js';
import { wasmtime } from './wasmtime/adapter.js';
import { wavm } from './wavm/adapter.js';
import { llvm } from './wavm/llvm-adapter.js';

/** The first that recognizes an artifact gets it. */
export const adapters: Adapter[] = [wasmtime, llvm, wavm, wasm2c];
