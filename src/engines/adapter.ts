import type { TransformOptions } from '../../transform/options.js';
import type { ElfSymbol } from '../../writer/elf.js';
import type { DraftMap } from '../map/draft.js';
import type { ParsedMap } from '../map/parsed.js';
import type { ArtifactMap, OffsetMap } from '../map/types.js';
import type { DebugSection } from '../native/debug-sections.js';
import type { ElfFile } from '../native/elf.js';
import type { Pieces } from '../native/pieces.js';
import type { WasmModule } from '../read/wasm/module.js';

/** What a compiler's line numbers are: an instruction's place in its body, from 0 or from 1, or its offset. */
export type LineNumbers = 'ordinals' | 'ordinals-from-1' | 'code-offsets' | 'file-offsets';

/** @internal What an ahead-of-time compiler wrote. */
export interface Artifact {
  bytes: Uint8Array;
  /** The same bytes, when they are an ELF file. */
  elf?: ElfFile;
}

/** Options of `attach` and `deriveMap`. An adapter that needs its own adds them here. */
export interface AttachOptions extends TransformOptions {
  /** For `attach`: the compiler's own map, with which the artifact may be any ELF file. */
  map?: ArtifactMap;
  /** Strips an executable or a shared library, and links it to a debug file of this name. */
  separateDebug?: string;

  /** wasm2c: the generated C files or their folders, if they are no longer where they were compiled. */
  generatedC?: string[];
  /** wasm2c: the symbol of the host's only instance, which makes the guest's globals readable from any frame. */
  instance?: string;

  /** For an LLVM-based compiler other than WAVM: its function symbols are this and a number, imports not counted. */
  symbolPrefix?: string;
  /** What that compiler's line numbers are. The default is `ordinals`. */
  lineNumbers?: LineNumbers;
}

/** @internal */
export interface AdapterInput {
  /** The Wasm file as given: a module or a component. */
  wasm: Uint8Array;
  /** Its core modules, in file order. */
  modules: WasmModule[];
  artifact: Artifact;
  options: AttachOptions;
}

export interface Delivery {
  /** The artifact, with the same machine code and the new DWARF. */
  artifact: Uint8Array;
  /** The DWARF as a file of its own, where the options ask for that. */
  debugFile?: Uint8Array;
}

/** @internal The same, for a caller that only writes the artifact to a file. */
export interface DeliveryInPieces extends Omit<Delivery, 'artifact'> {
  artifact: Uint8Array | Pieces;
}

/** @internal What an adapter learned from an artifact. */
export interface Derivation {
  /** One for each core module that has code. `module.index` says which (default 0); the driver adds the hash. */
  maps: (OffsetMap | DraftMap)[];
  /** What is translated in place of `maps`, once the addresses are those that `deliver` expects. */
  parsed?: ParsedMap;
  /** The DWARF is for a linker. See `SectionWriter.isLinkable`. */
  isLinkable?: boolean;
  /** For the report: what is missing or uncertain, and what would mend it. */
  notes: string[];
  /** The artifact's own `.debug_*` sections by name, if they are to stay. Ours are appended to them. */
  existing?: Map<string, Uint8Array>;
  deliver(sections: DebugSection[], symbols: ElfSymbol[]): DeliveryInPieces | Promise<DeliveryInPieces>;
}

/** @internal The way into one ahead-of-time compiler's output. */
export interface Adapter {
  name: string;
  /** What it takes, to finish the sentence "expected ...". */
  accepts: string;
  /** Whether this compiler made the artifact. Anything else that is wrong with it is for `derive` to explain. */
  recognizes(artifact: Artifact, options: AttachOptions): boolean;
  /** `recognizes` could take another compiler's artifact for its own, so it is asked last. */
  guesses?: boolean;
  /** Throws an `InputError` that says what to do about another module, an unknown version or no address map. */
  derive(input: AdapterInput): Derivation | Promise<Derivation>;
}
