import type { Engine } from './engine.js';

/** Every engine, by its name on the command line. Nothing of an engine is loaded before it is asked for. */
export const ENGINES: Record<string, Engine> = {
  node: { launcher: () => import('./node/launch.js') },
  wasmtime: { launcher: () => import('./wasmtime/launch.js'), adapters: () => import('./wasmtime/adapter.js') },
  wasm2c: {
    launcher: () => import('./wasm2c/launch.js'),
    adapters: () => import('./wasm2c/adapter.js'),
    emulates: true,
  },
  wavm: { launcher: () => import('./wavm/launch.js'), adapters: () => import('./wavm/adapter.js') },
};
