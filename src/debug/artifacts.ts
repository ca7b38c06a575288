// The output of `attach` has the host pointer form. Where its module is at hand, a session gets a copy in its own form.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import type { TransformOptions } from '../../transform/options.js';
import { NAMES } from '../../transform/pointers/protocol.js';
import { attach } from '../engines/attach.js';
import { InputError } from '../read/errors.js';
import { coreModules } from '../read/wasm/component.js';
import type { WasmModule } from '../read/wasm/module.js';
import { type FileSearch, fileResolver } from '../system/file-resolver.js';

const ARTIFACT = /\.cwasm$/;
/** It becomes part of a command. */
const PLAIN_NAME = /^[\p{L}\p{N}_:]+$/u;

export interface Reattached {
  /** The command's arguments, with the copies in place of the artifacts. */
  args: string[];
  /** The functions at which the host may enter the copies. */
  entries: string[];
}

export const modulePathOf = (artifact: string): string => resolve(artifact.replace(ARTIFACT, '.wasm'));

const hasOwnMemory = ({ memories, importCounts }: WasmModule): boolean => memories.length > importCounts.memory;

function exportedFunctions(module: WasmModule): string[] {
  const names = module.exports.flatMap(({ kind, index }) => (kind === 'function' ? module.functionName(index) : []));
  return names.map((name) => name.split('.')[0]).filter((name) => PLAIN_NAME.test(name));
}

async function copyOf(path: string, wasm: Uint8Array, options: TransformOptions): Promise<Uint8Array | undefined> {
  const compiled = readFileSync(path);
  const { artifact, report } = await attach(wasm, compiled, options);
  // Wasmtime's own DWARF told where the locals are, and the first `attach` has replaced it.
  const isUsedUp = compiled.includes(NAMES.memory) && report.losses.some(({ reason }) => reason === 'local-not-mapped');
  return isUsedUp ? undefined : artifact;
}

/** Treats each argument `NAME.cwasm` that has `NAME.wasm` beside it. The copies go to `folder`. */
export async function reattach(
  args: string[],
  { options, search }: { options: TransformOptions; search: FileSearch },
  folder: string,
): Promise<Reattached> {
  const result: Reattached = { args: [...args], entries: [] };
  const named = [...args.entries()].filter(([, path]) => ARTIFACT.test(path) && existsSync(path));
  const pairs = named.filter(([, path]) => existsSync(modulePathOf(path)));
  let hasNeighbours = options.addresses === 'guest' && named.length > 1;
  for (const [index, path] of pairs) {
    const modulePath = modulePathOf(path);
    try {
      const wasm = readFileSync(modulePath);
      const modules = coreModules(wasm);
      hasNeighbours ||= options.addresses === 'guest' && modules.filter(hasOwnMemory).length > 1;
      const copy = await copyOf(path, wasm, {
        ...options,
        hasNeighbours,
        resolve: fileResolver({ ...search, modulePath }),
      });
      if (!copy) continue;
      mkdirSync(join(folder, String(index)), { recursive: true });
      result.args[index] = join(folder, String(index), basename(path));
      writeFileSync(result.args[index], copy);
      if (!hasNeighbours) result.entries.push(...modules.flatMap(exportedFunctions));
    } catch (error) {
      if (!(error instanceof InputError) || options.strict) throw error;
      console.error(`redwarf: ${path} is used as it is, without ${modulePath}: ${error.message}`);
    }
  }
  return result;
}
