import { hex } from '../../read/errors.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { failIfStrict } from '../options.js';
import { Locator, type LookupOptions } from './locator.js';
import type { LookupResult, TraceLookup } from './types.js';

/** What a line of a trace says about its frame. */
interface Claim {
  offset: number;
  index?: number;
  /** Wasmtime's name for the module, which is the name section's. */
  moduleName?: string;
}

/** The Web API's convention, which V8 and SpiderMonkey follow: `URL:wasm-function[3]:0xc4`. */
const WEB_FRAME = /wasm-function\[(\d+)\]:(0x[\da-f]+)/i;
/** `0:  0xc4 - app.wasm!main`, or `<unknown>!<wasm function 3>` where the module has no names. */
const WASMTIME_FRAME = /\b\d+: +(0x[\da-f]+) - (?:<unknown>|([^!]*))!(?:<wasm function (\d+)>)?/i;

function claimOf(line: string): Claim | undefined {
  const web = WEB_FRAME.exec(line);
  if (web) return { offset: Number(web[2]), index: Number(web[1]) };
  const [, offset, moduleName, index] = WASMTIME_FRAME.exec(line) ?? [];
  return offset ? { offset: Number(offset), moduleName, index: index ? Number(index) : undefined } : undefined;
}

function codeOffsetIn(module: WasmModule, { offset, index, moduleName }: Claim, locator: Locator): number | undefined {
  if (moduleName !== undefined && module.names.module && moduleName !== module.names.module) return undefined;
  // In a component, an engine counts either from the component's start or from the core module's.
  return [offset - module.codeStart, offset + module.fileOffset - module.codeStart].find((codeOffset) => {
    const body = module.bodyAt(codeOffset);
    return body && body.index === (index ?? body.index) && locator.startsOf(module).has(codeOffset);
  });
}

/**
 * Finds the source positions of the Wasm frames in a V8, SpiderMonkey or Wasmtime trace. A frame gets none unless its
 * offset starts an instruction, in the function and the module that its line names.
 */
export function lookupTrace(bytes: Uint8Array, trace: string, options: Omit<LookupOptions, 'kind'> = {}): TraceLookup {
  const locator = new Locator(bytes, options);
  const resolve = (claim: Claim): LookupResult => {
    const address = hex(claim.offset);
    const fits = locator.candidates.flatMap((module) => {
      const codeOffset = codeOffsetIn(module, claim, locator);
      return codeOffset === undefined ? [] : { module, codeOffset };
    });
    if (fits.length === 1) return { address, ...locator.atCodeOffset(fits[0].module, fits[0].codeOffset) };
    const note =
      fits.length > 0 ? 'several core modules fit this frame: choose one' : 'this frame is from another module';
    return { address, frames: [], note };
  };
  const lines = trace
    .replace(/\r?\n$/, '')
    .split(/\r?\n/)
    .map((text) => {
      const claim = claimOf(text);
      return claim ? { text, result: resolve(claim) } : { text };
    });
  failIfStrict(locator.damage, options);
  return { lines, damage: locator.damage };
}
