import { isComponent } from '../read/wasm/sections.js';
import type { Engine } from './engine.js';

const command = (name: 'wasmer' | 'wazero' | 'iwasm' | 'deno' | 'bun'): Engine => ({
  launcher: async () => ({ launch: (await import('./portable/hosts/commands.js'))[name] }),
  isPortable: true,
});

/** Every engine, by its name on the command line. Nothing of an engine is loaded before it is asked for. */
export const ENGINES: Record<string, Engine> = {
  node: {
    launcher: () => import('./node/launch.js'),
    obstacle: async () => (await import('./node/obstacle.js')).obstacle(),
  },
  wasmtime: {
    launcher: () => import('./wasmtime/launch.js'),
    adapters: () => import('./wasmtime/adapter.js'),
    runsComponents: true,
  },
  wasm2c: {
    launcher: () => import('./wasm2c/launch.js'),
    adapters: () => import('./wasm2c/adapter.js'),
    emulates: true,
  },
  portable: { launcher: () => import('./portable/launch.js'), isPortable: true },
  wavm: { launcher: () => import('./wavm/launch.js'), adapters: () => import('./wavm/adapter.js') },
  wasmer: command('wasmer'),
  wazero: command('wazero'),
  iwasm: command('iwasm'),
  deno: command('deno'),
  bun: command('bun'),
  browser: { launcher: () => import('./portable/hosts/browser/launch.js'), isPortable: true },
};

/** The first engine that can run the file. `module` is the index of one core module to run in place of a component. */
export function defaultEngine(bytes: Uint8Array, module?: number): string {
  const isWhole = isComponent(bytes) && module === undefined;
  return Object.keys(ENGINES).find((name) => !isWhole || ENGINES[name].runsComponents) as string;
}
