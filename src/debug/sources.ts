import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, parse, resolve } from 'node:path';
import { describeModule } from '../../transform/describe.js';
import type { Listing, TransformOptions } from '../../transform/options.js';
import { remapPath } from '../../transform/paths.js';
import type { LaunchRequest } from '../engines/engine.js';
import type { Architecture } from '../map/types.js';
import { filePath } from '../read/dwarf/line-header.js';
import type { Unit } from '../read/dwarf/unit.js';
import { unlessDamaged } from '../read/errors.js';
import type { WasmModule } from '../read/wasm/module.js';
import { functionNames } from '../read/wat/identifiers.js';
import { fileResolver } from '../system/file-resolver.js';
import { chooseListing } from '../wasm/choose-listing.js';
import { chosenModules } from '../wasm/listing.js';
import { findMainFunction, mainFunctionFile, renamedEntries } from './main-function.js';
import { Preview } from './preview.js';

/** The source text that exists only for this session, and what tells each debugger of it. */
export interface Sources {
  listing?: Listing;
  preview?: Preview;
  commands: { gdb: string[]; lldb: string[] };
}

const gdbWord = (text: string): string => `"${text.replace(/["\\]/g, '\\$&')}"`;
/** For a command that reports itself even in a script. */
const silently = (command: string): string => `pipe -d >>> ${command} >>> cat >/dev/null`;

/** By path, the files whose text is in the debug information and not on the disk. */
function embeddedSources(units: Unit[], { prefixMap }: TransformOptions): Map<string, string> {
  const texts = new Map<string, string>();
  for (const unit of units) {
    const header = unlessDamaged(() => unit.lineHeader);
    header?.files.forEach((file, index) => {
      const path = file?.source && remapPath(filePath(header, index) ?? '', prefixMap);
      if (path && !existsSync(path)) texts.set(path, file.source as string);
    });
  }
  return texts;
}

/** LLDB reads embedded source itself. GDB needs files, and looks for each whole path under its source directories. */
function extractSources(texts: Map<string, string>, folder: string): string[] {
  for (const [path, text] of texts) {
    const target = join(folder, resolve('/', path));
    try {
      mkdirSync(dirname(target), { recursive: true });
      writeFileSync(target, text);
    } catch (error) {
      console.error(
        `redwarf: cannot show the source ${JSON.stringify(path)}: ${(error as NodeJS.ErrnoException).code}`,
      );
    }
  }
  return texts.size > 0 ? [`directory ${gdbWord(folder)}`] : [];
}

/** As natively, `step` passes over functions that have no source. A breakpoint still stops in their listing. */
function stepOver({ path, bodies }: Listing, modules: WasmModule[]): Sources['commands'] {
  const listed = new Set(bodies);
  const patterns = modules.flatMap((module) => {
    const names = functionNames(module);
    const own = module.bodies.filter(({ start }) => listed.has(module.codeStart + start));
    return own.map(({ index }) => names[index].replace(/\W/g, '.'));
  });
  return {
    gdb: [silently(`skip -file ${gdbWord(path)}`)],
    lldb: [`settings set target.process.thread.step-avoid-regexp ^std::|^(${patterns.join('|')})$`],
  };
}

function announceMain(units: Unit[], folder: string, arch: Architecture): string[] {
  const main = findMainFunction(units);
  if (!main) return [];
  const [forGdb13, forLater] = [true, false].map((isFor13) => {
    const path = join(folder, isFor13 ? 'main-13.debug' : 'main.debug');
    writeFileSync(path, mainFunctionFile(main, arch, isFor13));
    return silently(`add-symbol-file ${gdbWord(path)}`);
  });
  return ['if $_gdb_major < 14', forGdb13, 'else', forLater, 'end'];
}

/** `wanted` is the `--listing` flag. Without `arch`, the debugger has the guest's own symbols from the start. */
export async function prepareSources(
  bytes: Uint8Array,
  request: LaunchRequest,
  wanted: boolean | undefined,
  arch: Architecture | undefined,
): Promise<Sources> {
  const options = { ...request.options, resolve: fileResolver(request.search ?? {}) };
  const modules = chosenModules(bytes, options);
  const described = modules.map((module) => describeModule(module, { resolve: options.resolve }));
  for (const { text } of described.flatMap(({ warnings = [] }) => warnings)) console.error(`redwarf: ${text}`);
  const units = described.flatMap(({ units }) => units);
  const directory = extractSources(embeddedSources(units, options), join(request.scratch, 'sources'));
  const main = arch ? announceMain(units, request.scratch, arch) : [];
  // The GDB script stops there, to tell the relay where memory is.
  const entries = `with language c -- set $_redwarf_entries = "${modules.flatMap(renamedEntries).join(' ')} "`;
  const path = join(request.scratch, `${parse(request.modulePath).name.replace(/[^\w.-]/g, '_')}.wat`);
  const { listing, incidental, note } = await chooseListing(modules, path, { ...options, wanted, helpers: true });
  if (note) console.error(`redwarf: ${note}`);
  if (listing) writeFileSync(path, listing.text);
  const { gdb, lldb } = listing && incidental ? stepOver(listing, modules) : { gdb: [], lldb: [] };
  const shown = listing ?? options.listing;
  const preview = arch && new Preview(modules, { ...options, listing: shown }, arch, request.scratch);
  return { listing: shown, preview, commands: { gdb: [...directory, ...main, entries, ...gdb], lldb } };
}
