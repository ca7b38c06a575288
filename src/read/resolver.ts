/** A file of debug information that lives outside the module. */
export interface FileRequest {
  kind: 'dwo' | 'dwp' | 'external' | 'source-map';
  /** As the module spells it: a path for a `.dwo`, else a URL. Empty where the module names no such file. */
  name: string;
  /** The compilation directory, from which a `.dwo`'s name counts. */
  directory?: string;
  /** Whether a file is the right one, for a resolver that has several to choose from. */
  matches?: (bytes: Uint8Array) => boolean;
}

export interface ResolvedFile {
  bytes: Uint8Array;
  /** Where it was found. A source map's sources count from its folder. */
  path?: string;
}

/** Returns the file, or `undefined`. */
export type Resolver = (request: FileRequest) => Uint8Array | ResolvedFile | undefined;

export function requestFile(resolve: Resolver | undefined, request: FileRequest): ResolvedFile | undefined {
  const file = resolve?.(request);
  return file && ('bytes' in file ? file : { bytes: file });
}
