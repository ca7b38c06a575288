import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, parse, resolve } from 'node:path';
import type { Listing } from '../../transform/options.js';
import type { LaunchRequest } from '../engines/engine.js';
import type { Architecture } from '../map/types.js';
import { chosenModules } from '../read/wasm/component.js';
import { cacheKey } from '../system/cache.js';
import { ConsultedFiles } from '../system/consulted-files.js';
import { fileResolver } from '../system/file-resolver.js';
import { type MainFunction, mainFunctionFile } from './main-function.js';
import { Preview } from './preview.js';
import type { Survey } from './survey.js';

/** The source text that exists only for this session, and what tells each debugger of it. */
export interface Sources {
  listing?: Listing;
  preview?: Preview;
  /** The cache did not know the module. */
  isNew: boolean;
  commands: { gdb: string[]; lldb: string[] };
}

const gdbWord = (text: string): string => `"${text.replace(/["\\]/g, '\\$&')}"`;
/** For a command that reports itself even in a script. */
const silently = (command: string): string => `pipe -d >>> ${command} >>> cat >/dev/null`;

/** LLDB reads embedded source itself. GDB needs files, and looks for each whole path under its source directories. */
function extractSources(embedded: Map<string, string>, folder: string): string[] {
  const texts = [...embedded].filter(([path]) => !existsSync(path));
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
  return texts.length > 0 ? [`directory ${gdbWord(folder)}`] : [];
}

/** As natively, `step` passes over functions that have no source. A breakpoint still stops in their listing. */
function stepOver(path: string, names: string[]): Sources['commands'] {
  const patterns = names.map((name) => name.replace(/\W/g, '.'));
  return {
    gdb: [silently(`skip -file ${gdbWord(path)}`)],
    lldb: [`settings set target.process.thread.step-avoid-regexp ^std::|^(${patterns.join('|')})$`],
  };
}

function announceMain(main: MainFunction | undefined, folder: string, arch: Architecture): string[] {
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
  const { scratch, search = {} } = request;
  const files = new ConsultedFiles(fileResolver(search));
  const options = { ...request.options, resolve: files.resolve };
  const modules = chosenModules(bytes, options);
  const key = cacheKey('survey', bytes, options, wanted);
  let found = files.read<Survey>(key);
  const isNew = !found;
  if (!found) {
    found = await (await import('./survey.js')).survey(modules, options, wanted);
    files.write(key, found);
  }
  for (const message of found.messages) console.error(`redwarf: ${message}`);
  const directory = extractSources(found.embedded, join(scratch, 'sources'));
  const main = arch ? announceMain(found.main, scratch, arch) : [];
  // The GDB script stops there, to tell the relay where memory is.
  const entries = `with language c -- set $_redwarf_entries = "${found.entries.join(' ')} "`;
  const path = join(scratch, `${parse(request.modulePath).name.replace(/[^\w.-]/g, '_')}.wat`);
  if (found.listing) writeFileSync(path, found.listing.text);
  const { gdb, lldb } = found.helpers ? stepOver(path, found.helpers) : { gdb: [], lldb: [] };
  const listing = found.listing ? { ...found.listing, path } : options.listing;
  const preview =
    arch && new Preview(modules, { ...options, listing }, arch, scratch, { files, search, key, names: found.names });
  return { listing, preview, isNew, commands: { gdb: [...directory, ...main, entries, ...gdb], lldb } };
}
