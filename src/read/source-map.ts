import {
  decodedMappings,
  FlattenMap,
  type SectionedSourceMap,
  type SectionedSourceMapInput,
} from '@jridgewell/trace-mapping';
import { InputError } from './errors.js';
import { pathOfUrl } from './file-url.js';
import { parseJson } from './json.js';

/** A source map for Wasm has one generated line, whose columns are offsets in the module. */
export interface SourceMap {
  /** Paths, or URLs that name no local file. */
  sources: string[];
  /** By source, where the map holds the text. */
  contents: (string | undefined)[];
  /** Ascending. Source, line and column count from 0; a segment without them marks code that has no source. */
  segments: readonly (
    | [offset: number]
    | [offset: number, source: number, line: number, column: number, name?: number]
  )[];
}

/** Decoding takes about 100 bytes for each segment or line, and one character can be either. */
const MAX_BYTES = 2 ** 27;
const SEVERAL_LINES = 'it maps several lines, as one for JavaScript does';

/** Servers put this line first so that no page can run the map as a script (ECMA-426, "Fetching source maps"). */
function withoutGuard(bytes: Uint8Array): Uint8Array {
  if (!new TextDecoder().decode(bytes.subarray(0, 8)).startsWith(")]}'")) return bytes;
  return bytes.subarray(bytes.findIndex((byte) => byte === 0x0a || byte === 0x0d));
}

/** The library makes room for each line before a section's, however many. It also takes a nested map as JSON text. */
function checkSections(map: unknown): void {
  if (typeof map !== 'object') throw new Error('a section holds no map');
  for (const section of (map as Partial<SectionedSourceMap>).sections ?? []) {
    if (section.offset.line !== 0) throw new Error(SEVERAL_LINES);
    checkSections(section.map);
  }
}

function decode(json: unknown, path?: string): SourceMap {
  checkSections(json);
  const map = new FlattenMap(json as SectionedSourceMapInput, path?.replace(/[%?#]/g, encodeURIComponent));
  const sources = map.resolvedSources.map(pathOfUrl);
  const contents = sources.map((_, index) => map.sourcesContent?.[index]);
  const [segments = [], ...laterLines] = decodedMappings(map);
  if (laterLines.some((line) => line.length > 0)) throw new Error(SEVERAL_LINES);
  for (const segment of segments) {
    const valid = segment.every((field) => Number.isInteger(field) && field >= 0);
    if (!valid || (segment.length > 1 && !(segment.length >= 4 && sources[segment[1] as number] !== undefined))) {
      throw new Error(`the segment for offset ${segment[0]} names no source position`);
    }
  }
  return { sources, contents: contents.map((text) => (typeof text === 'string' ? text : undefined)), segments };
}

/** Relative sources count from the folder of `path`. */
export function readSourceMap(bytes: Uint8Array, path?: string): SourceMap {
  if (bytes.length > MAX_BYTES) throw new InputError(`a source map may have up to ${MAX_BYTES} bytes`);
  const json = parseJson(withoutGuard(bytes), 'module');
  if ((json as { version?: unknown } | null)?.version !== 3) throw new InputError('not a source map of version 3');
  try {
    return decode(json, path);
  } catch (error) {
    // The library does not validate: a wrong type surfaces as any kind of error.
    throw new InputError(`not a source map for WebAssembly: ${(error as Error).message.slice(0, 100)}`);
  }
}
