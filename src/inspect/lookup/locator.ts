import { NO_INSTRUCTION } from '../../map/packed.js';
import { parseMap } from '../../map/parse.js';
import { type NativeCode, OUTERMOST, type ParsedFunction, type ParsedMap } from '../../map/parsed.js';
import type { OffsetMap } from '../../map/types.js';
import { verifyDisjoint, verifyMap } from '../../map/verify.js';
import { hex } from '../../read/errors.js';
import type { CodeOffset, NativeOffset } from '../../read/offsets.js';
import { floorIndex } from '../../read/search.js';
import { coreModules, selectModule } from '../../read/wasm/component.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { isComponent } from '../../read/wasm/sections.js';
import { readSymbolMap } from '../../read/wasm/symbol-map.js';
import { covers } from '../entries.js';
import { InstructionStarts } from '../instruction-starts.js';
import type { SourceOptions } from '../options.js';
import type { NativePoint } from './native-locations.js';
import { type SourceFrame, SourceIndex } from './source-index.js';
import type { AddressKind, LookupFrame, LookupResult } from './types.js';
import { describeVariables } from './variables.js';

export interface LookupOptions extends SourceOptions {
  /** The default is the kind that fits the addresses best. */
  kind?: AddressKind;
  /** For native addresses and native locations. */
  map?: OffsetMap;
  /** Lists each frame's variables and their locations. */
  variables?: boolean;
  /** The text of Emscripten's symbol map, which names the functions of a module that has no names. */
  symbolMap?: string;
}

type Answer = Omit<LookupResult, 'address'>;

function remembered<T>(cache: Map<WasmModule, T>, module: WasmModule, make: () => T): T {
  const value = cache.get(module) ?? make();
  cache.set(module, value);
  return value;
}

/** The calls that the native compiler inlined at an offset, the innermost first. */
function inlinedCalls({ inlines }: ParsedFunction, offset: NativeOffset): CodeOffset[] {
  const chains = inlines.map(({ ranges }, position) => {
    const calls: CodeOffset[] = [];
    if (covers(ranges, offset))
      for (let at = position; at !== OUTERMOST; at = inlines[at].parent) calls.push(inlines[at].call);
    return calls;
  });
  return chains.reduce((longest, chain) => (chain.length > longest.length ? chain : longest), []);
}

/** Where each run of native code for one instruction starts. */
function copiesOf({ offsets: { native, wasm } }: ParsedFunction, offset: CodeOffset): NativeOffset[] {
  const copies: NativeOffset[] = [];
  for (let i = wasm.indexOf(offset); i >= 0; i = wasm.indexOf(offset, i + 1)) {
    const continues = wasm[floorIndex(native, native[i] - 1)] === offset;
    if (native[i + 1] !== native[i] && !continues) copies.push(native[i]);
  }
  return copies;
}

/** A Wasm file and perhaps its map, ready for questions about addresses. */
export class Locator {
  readonly map?: ParsedMap;
  /** The core modules that an address may be in. */
  readonly candidates: WasmModule[];
  private readonly modules: WasmModule[];
  private readonly problems: string[] = [];
  private readonly indexes = new Map<WasmModule, SourceIndex>();
  private readonly starts = new Map<WasmModule, InstructionStarts>();

  constructor(
    private readonly bytes: Uint8Array,
    private readonly options: LookupOptions,
  ) {
    this.map = options.map === undefined ? undefined : parseMap(options.map);
    this.modules = coreModules(bytes);
    const index = options.module ?? this.map?.moduleIndex;
    const chosen = index !== undefined || this.map ? selectModule(bytes, index) : undefined;
    this.candidates = this.modules.filter(({ fileOffset }) => !chosen || fileOffset === chosen.fileOffset);
    if (options.symbolMap !== undefined) this.addNames(readSymbolMap(options.symbolMap));
    if (!this.map) return;
    verifyMap(this.map, this.candidates[0]);
    verifyDisjoint(this.map);
  }

  get damage(): string[] {
    return [...this.problems, ...[...this.indexes.values()].flatMap(({ damage }) => [...damage])];
  }

  /** The module that code offsets count in. Throws where a component leaves that open. */
  get module(): WasmModule {
    if (this.candidates.length === 1) return this.candidates[0];
    const { fileOffset } = selectModule(this.bytes);
    return this.candidates.find((module) => module.fileOffset === fileOffset) as WasmModule;
  }

  startsOf(module: WasmModule): InstructionStarts {
    return remembered(this.starts, module, () => new InstructionStarts(module));
  }

  nativeCodeAt(address: bigint): ParsedFunction | ParsedMap['stubs'][number] | undefined {
    const holds = (code: NativeCode): boolean => address >= code.address && address - code.address < code.size;
    return this.map?.functions.find(holds) ?? this.map?.stubs.find(holds);
  }

  atCodeOffset(module: WasmModule, offset: CodeOffset): Answer {
    const body = module.bodyAt(offset);
    if (!body) return { frames: [], note: 'in no function body' };
    const start = this.startsOf(module).startOf(offset);
    const copies = this.map?.functions.flatMap((code) => copiesOf(code, start).map((at) => ({ code, offset: at })));
    return {
      ...this.place(module, body, offset),
      ...(copies && { native: copies.map(({ code, offset }) => hex(code.address + BigInt(offset))) }),
      frames: this.describe(module, this.indexOf(module).framesAt(offset, body), copies?.[0]),
      ...(start !== offset && { note: `within the instruction at code offset ${hex(start)}` }),
    };
  }

  /** For a frame that names a function and no place in it. A line would be a guess, so the frame gets none. */
  inFunction(module: WasmModule, body: Body): Answer {
    const {
      function: name,
      linkageName,
      file,
      line,
    } = (this.indexOf(module).framesAt(body.start, body).at(-1) as SourceFrame).frame;
    return {
      ...this.place(module, body),
      frames: [{ function: name, ...(linkageName && { linkageName }), inlined: false }],
      note: `the trace gives no place in this function${line ? `, which starts at ${file}:${line}` : ''}`,
    };
  }

  atNativeAddress(address: bigint): Answer {
    const code = this.nativeCodeAt(address);
    if (!code) return { frames: [], note: 'in no function of the map' };
    if ('name' in code) return { frames: [], note: `in the stub ${code.name}` };
    const { module } = this;
    const body = module.body(code.index) as Body;
    const offset = Number(address - code.address);
    const wasm = code.offsets.wasm[floorIndex(code.offsets.native, offset)] ?? NO_INSTRUCTION;
    const index = this.indexOf(module);
    const framesAt = (at: CodeOffset): SourceFrame[] => index.framesAt(at, module.bodyAt(at) as Body);
    if (wasm === NO_INSTRUCTION) {
      const frames = [{ function: framesAt(body.start).at(-1)?.frame.function as string, inlined: false }];
      return { ...this.place(module, body), native: [hex(address)], frames, note: 'belongs to no Wasm instruction' };
    }
    const chain = [wasm, ...inlinedCalls(code, offset)].flatMap(framesAt);
    for (const { frame } of chain.slice(0, -1)) frame.inlined = true;
    const frames = this.describe(module, chain, { code, offset });
    return { ...this.place(module, body, wasm), native: [hex(address)], frames };
  }

  /** A symbol map has no build id, but it lists every function. */
  private addNames(symbols: Map<number, string>): void {
    const { functionTypes, names } = this.module;
    const count = [...symbols.keys()].reduce((most, index) => Math.max(most, index + 1), 0);
    if (count === functionTypes.length) names.functions = new Map([...symbols, ...names.functions]);
    else
      this.problems.push(`the symbol map is another build's: it has ${count} functions, not ${functionTypes.length}`);
  }

  private place(module: WasmModule, { index }: Body, offset?: CodeOffset): Omit<Answer, 'frames'> {
    return {
      ...(isComponent(this.bytes) && { module: this.modules.indexOf(module) }),
      function: { index, name: module.functionName(index) },
      ...(offset !== undefined && { fileOffset: module.codeStart + offset, codeOffset: offset }),
    };
  }

  private describe(module: WasmModule, chain: SourceFrame[], place?: Omit<NativePoint, 'map'>): LookupFrame[] {
    if (!this.options.variables) return chain.map(({ frame }) => frame);
    const { map } = this;
    return describeVariables(this.indexOf(module), chain, map && (place ? { ...place, map } : 'not-compiled'));
  }

  private indexOf(module: WasmModule): SourceIndex {
    return remembered(this.indexes, module, () => new SourceIndex(module, this.options));
  }
}
