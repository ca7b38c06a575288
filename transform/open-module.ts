import { parseMap } from '../src/map/parse.js';
import type { ParsedMap } from '../src/map/parsed.js';
import type { MapFunction, MapStub, OffsetMap } from '../src/map/types.js';
import { verifyMap } from '../src/map/verify.js';
import { selectModule } from '../src/read/wasm/component.js';
import type { TransformOptions } from './options.js';
import { type TransformResult, translateImage } from './transform.js';
import { Translator } from './translator.js';

/** An offset map without its code: what holds for every function of an instance. */
export type InstanceMap = Omit<OffsetMap, 'functions' | 'stubs'>;

/** A module that has been read once, for a JIT that compiles it a few functions at a time. */
export interface OpenModule {
  /** The image with the module's globals and types. Register it once. */
  transformGlobals(): TransformResult;
  /** An image with these functions and what they refer to. Its cost does not depend on the module's size. */
  transformFunctions(functions: MapFunction[], stubs?: MapStub[]): TransformResult;
}

export function openModule(module: Uint8Array, instance: InstanceMap, options: TransformOptions = {}): OpenModule {
  const shared = parseMap({ ...instance, functions: [], stubs: [] });
  const core = selectModule(module, options.module ?? shared.moduleIndex);
  verifyMap(shared, core);
  const translator = new Translator(core, options);
  return {
    transformGlobals: () => translateImage(translator, shared, 'module'),
    transformFunctions(functions, stubs = []) {
      const code = parseMap({ version: 1, arch: shared.arch, functions, stubs });
      const dataAddresses = [...shared.dataAddresses, ...code.dataAddresses];
      const map: ParsedMap = { ...shared, functions: code.functions, stubs: code.stubs, dataAddresses };
      return translateImage(translator, map, 'functions');
    },
  };
}
