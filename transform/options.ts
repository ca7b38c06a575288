/** Returns the bytes of a file that the module names (a `.dwo`, a source map), or `undefined`. */
export type Resolver = (request: {
  kind: 'dwo' | 'dwp' | 'external' | 'source-map';
  name: string;
}) => Uint8Array | undefined;

export interface TransformOptions {
  /** Supplies debug information that lives outside the module. The library does no I/O itself. */
  resolve?: Resolver;
  /** Rewrites source paths: pairs of an old prefix and its replacement. The first match wins. */
  prefixMap?: [from: string, to: string][];
  /** Fails with an `InputError` where anything would be lost. */
  strict?: boolean;
  /**
   * With `guest`, variables and pointers keep their linear-memory addresses, which only `redwarf debug` can serve.
   * @internal
   */
  addresses?: 'host' | 'guest';
}
