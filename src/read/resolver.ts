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

/** Returns the bytes of the file, or `undefined`. */
export type Resolver = (request: FileRequest) => Uint8Array | undefined;
