import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { remapPath } from '../../../transform/paths.js';
import { artifactError } from '../../native/elf.js';
import type { AttachOptions } from '../adapter.js';
import type { NativeDefinition } from './definitions.js';
import { GeneratedC, isGeneratedC } from './generated-c.js';

/** The generated C of one module in the executable. */
export interface Program {
  instanceType: string;
  /** By the path that the C compiler recorded. */
  sources: Map<string, GeneratedC>;
  /** Why a file is not the one that was compiled. */
  stale?: string;
}

const GENERATED_NAME = /^(w2c_|Z_|wasm2c_)/;

function kindOf(path: string): 'file' | 'folder' | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : undefined;
  } catch {
    return undefined;
  }
}

/** What shows that this is not the file which the definitions were compiled from. */
function difference(source: GeneratedC, definitions: NativeDefinition[]): string | undefined {
  const moved = definitions.find(
    ({ name, line }) => GENERATED_NAME.test(name) && !source.text(line).includes(`${name}(`),
  );
  if (moved) return `${source.path} does not define ${moved.name} at line ${moved.line}`;
  const { md5 } = definitions[0];
  if (md5 && !createHash('md5').update(source.bytes).digest().equals(md5)) return `${source.path} has another checksum`;
  return undefined;
}

class Finder {
  private readonly files: GeneratedC[] = [];
  private readonly folders: string[] = [];

  constructor(private readonly options: AttachOptions) {
    for (const path of options.generatedC ?? []) {
      const kind = kindOf(path);
      if (!kind) throw artifactError(`--generated-c ${path}: no such file or folder`);
      if (kind === 'folder') this.folders.push(path);
      else this.files.push(new GeneratedC(readFileSync(path), path));
    }
  }

  /** The generated files that may be the recorded one, best first. Undefined if there is no such file of any kind. */
  candidates(recorded: string, definitions: NativeDefinition[]): GeneratedC[] | undefined {
    const names = new Set(definitions.map(({ name }) => name));
    const given = this.files.filter(({ functions }) => functions.some(({ name }) => names.has(name)));
    const paths = [
      ...this.folders.map((folder) => join(folder, basename(recorded))),
      remapPath(recorded, this.options.prefixMap),
    ].filter((path) => kindOf(path) === 'file');
    if (given.length === 0 && paths.length === 0) return undefined;
    const found = [...new Set(paths)].map((path) => ({ path, bytes: readFileSync(path) }));
    return [
      ...given,
      ...found.filter(({ bytes }) => isGeneratedC(bytes)).map(({ bytes, path }) => new GeneratedC(bytes, path)),
    ];
  }
}

function byFile(definitions: NativeDefinition[]): Map<string, NativeDefinition[]> {
  const files = new Map<string, NativeDefinition[]>();
  for (const definition of definitions) {
    if (!files.has(definition.file)) files.set(definition.file, []);
    files.get(definition.file)?.push(definition);
  }
  return files;
}

/** Finds the generated C through the native DWARF. `missing` are the recorded files that may be generated too. */
export function locateSources(
  definitions: NativeDefinition[],
  options: AttachOptions,
): { programs: Program[]; missing: string[] } {
  const finder = new Finder(options);
  const programs = new Map<string, Program>();
  const missing: string[] = [];
  for (const [file, defined] of byFile(definitions)) {
    if (!defined.some(({ name }) => GENERATED_NAME.test(name))) continue;
    const candidates = finder.candidates(file, defined);
    if (!candidates) {
      // A host's file has such names too, for the imports that it provides.
      if (defined.some(({ name }) => name.endsWith('_instantiate'))) missing.unshift(file);
      else missing.push(file);
    }
    const source = candidates?.find((candidate) => !difference(candidate, defined)) ?? candidates?.[0];
    const instanceType = source?.functions.find((definition) => definition.instanceType)?.instanceType;
    if (!source || !instanceType) continue;
    const program: Program = programs.get(instanceType) ?? { instanceType, sources: new Map() };
    program.sources.set(file, source);
    program.stale ??= difference(source, defined);
    programs.set(instanceType, program);
  }
  return { programs: [...programs.values()], missing };
}
