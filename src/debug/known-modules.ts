// What an application is likely to load, for its preview. A guess that is wrong costs nothing: the preview goes at `run`.
import { readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { machine } from 'node:os';
import { dirname, resolve } from 'node:path';
import { describeModule } from '../../transform/describe.js';
import type { TransformOptions } from '../../transform/options.js';
import type { Architecture } from '../map/types.js';
import { unlessDamaged } from '../read/errors.js';
import { coreModules } from '../read/wasm/component.js';
import type { WasmModule } from '../read/wasm/module.js';
import { cacheKey } from '../system/cache.js';
import { ConsultedFiles } from '../system/consulted-files.js';
import { type FileSearch, fileResolver } from '../system/file-resolver.js';
import { modulePathOf } from './artifacts.js';
import { SCRIPT } from './command-line.js';
import { areSmall, knownNames, Preview, type Previews } from './preview.js';

/** Emscripten has `'app.wasm'`, and wasm-bindgen `${__dirname}/app_bg.wasm`. */
const MODULE_NAME = /["'`](?:\$\{[\w.]+\})?([^"'`\s]{1,200}\.wasm)["'`]/g;
const RELATIVE_IMPORT = /(?:from|import|require)[ (]*["'](\.\.?\/[^"'\n]*)["']/g;
const MAX_SCRIPTS = 50;
const DEBUG_SECTIONS = ['.debug_info', 'external_debug_info', 'sourceMappingURL'];

const hasDebugInformation = (module: WasmModule): boolean => DEBUG_SECTIONS.some((name) => module.custom(name));

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function imported(specifier: string, script: string): string[] {
  try {
    return [createRequire(script).resolve(specifier)].filter((path) => SCRIPT.test(path));
  } catch {
    return [];
  }
}

/** Those among a command's words, and those that its scripts name, or the scripts that they import by a path. */
function modulePaths(words: string[]): string[] {
  const paths = words.filter((word) => /\.c?wasm$/.test(word)).map(modulePathOf);
  const scripts = new Set(words.filter((word) => SCRIPT.test(word) && isFile(word)).map((word) => resolve(word)));
  for (const script of scripts) {
    const text = readFileSync(script, 'utf8');
    for (const [, name] of text.matchAll(MODULE_NAME)) paths.push(resolve(dirname(script), `./${name}`), resolve(name));
    for (const [, specifier] of text.matchAll(RELATIVE_IMPORT))
      if (scripts.size < MAX_SCRIPTS) for (const path of imported(specifier, script)) scripts.add(path);
  }
  return [...new Set(paths)].filter(isFile);
}

/** The previews of several files, as one. Each is made when it is first needed. */
export function previewOfCommand(
  words: string[],
  { options: given, search }: { options: TransformOptions; search: FileSearch },
  scratch: string,
): Previews | undefined {
  const found = modulePaths(words).flatMap((modulePath) => {
    const bytes = readFileSync(modulePath);
    const modules = unlessDamaged(() => coreModules(bytes))?.filter(hasDebugInformation) ?? [];
    return modules.length > 0 ? [{ modulePath, bytes, modules }] : [];
  });
  if (found.length === 0) return undefined;
  let made: Preview[] | undefined;
  const previews = (): Preview[] =>
    (made ??= found.map(({ modulePath, bytes, modules }, position) => {
      const beside = { ...search, modulePath };
      const files = new ConsultedFiles(fileResolver(beside));
      const options = { ...given, resolve: files.resolve };
      const units = modules.flatMap((module) => unlessDamaged(() => describeModule(module, options).units) ?? []);
      const known = {
        files,
        search: beside,
        key: cacheKey('application', bytes, options),
        names: knownNames(modules, units, false),
      };
      return new Preview(modules, options, machine() as Architecture, scratch, known, position);
    }));
  return {
    isSmall: areSmall(found.flatMap(({ modules }) => modules)),
    images: async () => (await Promise.all(previews().map((preview) => preview.images()))).flat(),
    imagesLater: async () => (await Promise.all(previews().map((preview) => preview.imagesLater()))).flat(),
    names: () => previews().flatMap((preview) => preview.names()),
  };
}
