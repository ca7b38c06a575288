import type { OffsetMap } from '../../map/types.js';
import { readDebugSections } from '../../native/debug-sections.js';
import { artifactError, type ElfFile } from '../../native/elf.js';
import { replaceLinkedDwarf } from '../../native/linked.js';
import { DW_AT } from '../../read/dwarf/constants.js';
import { Dwarf } from '../../read/dwarf/dwarf.js';
import { WasmModule } from '../../read/wasm/module.js';
import type { AdapterInput, AttachOptions, Derivation } from '../adapter.js';
import { isRetired, retire } from '../shared/retire.js';
import { Composition } from './compose.js';
import { matchData } from './data.js';
import { declaringFile, type NativeDefinition, nativeDefinitions } from './definitions.js';
import { instanceLayout, namedInstance, soleInstance } from './instance.js';
import { type Match, matchModule } from './match.js';
import { notesOn } from './notes.js';
import { locateSources, type Program } from './sources.js';
import { Mismatch } from './statements.js';
import { thunkSymbol, withSymbols } from './symbols.js';

interface Inputs {
  module: WasmModule;
  elf: ElfFile;
  dwarf: Dwarf;
  options: AttachOptions;
}

const FIND_IT = 'name the file that wasm2c wrote, or its folder, with --generated-c';

function noDwarf(dwarf: Dwarf): string {
  if (dwarf.damage.length > 0) return `its DWARF is damaged: ${dwarf.damage[0]}`;
  if (dwarf.units.some(isRetired))
    return "it already has a module's source-level DWARF: attach to the file as it was linked";
  const isSplit = dwarf.units.some(({ root }) => root.has(DW_AT.dwo_name) || root.has(DW_AT.GNU_dwo_name));
  return `no address map: compile wasm2c's output with -g${isSplit ? ' and without -gsplit-dwarf' : ''}, and attach before you strip`;
}

/** An executable may hold several modules: this finds the one whose C is the translation of ours. */
function findMatch({ module, elf, dwarf, options }: Inputs, definitions: NativeDefinition[]): [Program, Match] {
  const { programs, missing } = locateSources(definitions, options);
  let complaint: string | undefined;
  for (const program of programs) {
    if (program.stale) {
      complaint ??= `made from another module or from other C, as ${program.stale}: build it again, or ${FIND_IT}`;
      continue;
    }
    try {
      const sources = [...program.sources.values()];
      const match = matchModule(module, sources);
      matchData(module, sources, elf);
      return [program, match];
    } catch (error) {
      if (!(error instanceof Mismatch)) throw error;
      complaint ??= `made from another module: ${error.message}. Run wasm2c 1.0.32 or 1.0.40 on this one, and compile its output unchanged`;
    }
  }
  if (missing.length > 0) complaint ??= `the generated C is no longer at ${missing[0]}: ${FIND_IT}`;
  throw artifactError(complaint ?? noDwarf(dwarf));
}

export function deriveFromExecutable({ wasm, artifact, options }: AdapterInput): Derivation {
  const elf = artifact.elf as ElfFile;
  if (elf.header.type === 'rel') {
    throw artifactError(
      "this is an object file of wasm2c's output: attach to the executable or shared library that links it",
    );
  }
  const module = new WasmModule(wasm);
  const dwarf = new Dwarf(readDebugSections(elf), 'artifact', true);
  const definitions = nativeDefinitions(dwarf, elf);
  const [program, match] = findMatch({ module, elf, dwarf, options }, definitions);
  const composition = new Composition(elf, program, match, definitions);
  const { functions, forwarders, retired } = composition;
  if (functions.length === 0) throw artifactError(noDwarf(dwarf));

  const { instanceType, sources } = program;
  const context = options.instance
    ? namedInstance(elf, options.instance)
    : soleInstance(dwarf, instanceType, (entry) => sources.has(declaringFile(entry).file));
  const map: OffsetMap = {
    version: 1,
    arch: elf.arch,
    ...(context && { context }),
    ...instanceLayout(dwarf, instanceType, { module, match }),
    // An optimizer may drop a result that no caller uses.
    ...(composition.isExact && { abiResults: ['i32', 'i64', 'f32', 'f64', 'v128'] }),
    functions,
  };
  const existing = retire(
    dwarf,
    retired,
    forwarders.map(({ definition }) => definition),
  );
  return {
    maps: [map],
    notes: notesOn(composition, map),
    existing,
    deliver(added, guestSymbols) {
      const symbols = [...guestSymbols, ...forwarders.map(thunkSymbol)];
      return replaceLinkedDwarf(elf, { existing, added, replace: withSymbols(elf, symbols) }, options.separateDebug);
    },
  };
}
