import { describeModule } from '../../transform/describe.js';
import type { Listing, TransformOptions } from '../../transform/options.js';
import { remapPath } from '../../transform/paths.js';
import { filePath } from '../read/dwarf/line-header.js';
import type { Unit } from '../read/dwarf/unit.js';
import { unlessDamaged } from '../read/errors.js';
import type { WasmModule } from '../read/wasm/module.js';
import { functionNames } from '../read/wat/identifiers.js';
import { chooseListing } from '../wasm/choose-listing.js';
import { findMainFunction, type MainFunction, renamedEntries } from './main-function.js';
import { knownNames } from './preview.js';

/** What a session needs to know of its modules before it starts. The cache keeps it. */
export interface Survey {
  messages: string[];
  embedded: Map<string, string>;
  main: MainFunction | undefined;
  entries: string[];
  /** Without its path. */
  listing: Listing | undefined;
  /** The names of the listed functions, if they are only helpers. */
  helpers: string[] | undefined;
  /** Of the functions and the source files. */
  names: string[];
}

/** By path, the files whose text is in the debug information. */
function embeddedSources(units: Unit[], { prefixMap }: TransformOptions): Map<string, string> {
  const texts = new Map<string, string>();
  for (const unit of units) {
    const header = unlessDamaged(() => unit.lineHeader);
    header?.files.forEach((file, index) => {
      const path = file?.source && remapPath(filePath(header, index) ?? '', prefixMap);
      if (path) texts.set(path, file.source as string);
    });
  }
  return texts;
}

function listedNames({ bodies }: Listing, modules: WasmModule[]): string[] {
  const listed = new Set(bodies);
  return modules.flatMap((module) => {
    const names = functionNames(module);
    return module.bodies.filter(({ start }) => listed.has(module.codeStart + start)).map(({ index }) => names[index]);
  });
}

export async function survey(
  modules: WasmModule[],
  options: TransformOptions,
  wanted: boolean | undefined,
): Promise<Survey> {
  const described = modules.map((module) => describeModule(module, { resolve: options.resolve }));
  const units = described.flatMap(({ units }) => units);
  const { listing, incidental, note } = await chooseListing(modules, '', {
    ...options,
    wanted,
    helpers: true,
    described,
  });
  const warnings = described.flatMap(({ warnings = [] }) => warnings.map(({ text }) => text));
  return {
    messages: note ? [...warnings, note] : warnings,
    embedded: embeddedSources(units, options),
    main: findMainFunction(units),
    entries: modules.flatMap(renamedEntries),
    listing,
    helpers: listing && incidental ? listedNames(listing, modules) : undefined,
    names: knownNames(modules, units, (listing ?? options.listing) !== undefined),
  };
}
