import { parseMap } from '../src/map/parse.js';
import type { ParsedMap } from '../src/map/parsed.js';
import type { MapFunction, MapStub, OffsetMap } from '../src/map/types.js';
import { verifyDisjoint, verifyMap } from '../src/map/verify.js';
import { selectModule } from '../src/read/wasm/component.js';
import type { TransformOptions } from './options.js';
import { type TransformResult, translateImage } from './transform.js';
import { Translator } from './translator.js';

/** An offset map without its code: what holds for every function of an instance. */
export type InstanceMap = Omit<OffsetMap, 'functions' | 'stubs'>;

export interface OpenOptions extends TransformOptions {
  /**
   * Says that the process holds other modules or instances whose globals may have the same names. Each global then
   * shows only in this module's own frames.
   */
  shared?: boolean;
}

/** A module that has been read once, for a JIT that compiles it a few functions at a time. */
export interface OpenModule {
  /** The image with the module's globals and types. Register it once. */
  transformGlobals(): TransformResult;
  /** An image with these functions and what they refer to. Its cost does not depend on the module's size. */
  transformFunctions(functions: MapFunction[], stubs?: MapStub[]): TransformResult;
}

/** @internal Checked code, which shares nothing with the caller's objects. */
export type Code = Pick<ParsedMap, 'functions' | 'stubs' | 'dataAddresses'>;

/** @internal */
export class ModuleImages implements OpenModule {
  private readonly instance: ParsedMap;
  private readonly translator: Translator;

  constructor(module: Uint8Array, instance: InstanceMap, options: TransformOptions, sessionId?: string) {
    this.instance = { ...parseMap({ ...instance, functions: [], stubs: [] }), sessionId };
    const core = selectModule(module, options.module ?? this.instance.moduleIndex);
    verifyMap(this.instance, core);
    this.translator = new Translator(core, options);
  }

  get globalNames(): Set<string> {
    return new Set(this.translator.globals.all.map(({ name }) => name));
  }

  transformGlobals(): TransformResult {
    return translateImage(this.translator, this.instance, 'module');
  }

  transformFunctions(functions: MapFunction[], stubs: MapStub[] = []): TransformResult {
    return this.translate(this.check(functions, stubs));
  }

  check(functions: MapFunction[], stubs: MapStub[]): Code {
    const code = parseMap({ version: 1, arch: this.instance.arch, functions, stubs });
    verifyDisjoint(code);
    return code;
  }

  translate({ functions, stubs, dataAddresses }: Code): TransformResult {
    const all = [...this.instance.dataAddresses, ...dataAddresses];
    return translateImage(this.translator, { ...this.instance, functions, stubs, dataAddresses: all }, 'functions');
  }
}

/** Reads a module once, for any number of later translations. Bad input is an `InputError`. */
export function openModule(module: Uint8Array, instance: InstanceMap, options: OpenOptions = {}): OpenModule {
  return new ModuleImages(module, instance, {
    ...options,
    sharedNames: () => (options.shared ? () => true : undefined),
  });
}
