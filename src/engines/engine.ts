import type { TransformOptions } from '../../transform/options.js';
import type { FileSearch } from '../files/resolver.js';

/** What `redwarf debug` asks of an engine. */
export interface LaunchRequest {
  modulePath: string;
  /** The guest's arguments, without its name. */
  args: string[];
  /** The guest's environment. */
  env: Record<string, string>;
  /** Host folders that the guest may open, and the names that it knows them by. */
  dirs: { host: string; guest: string }[];
  /** Plain data, so that it can cross to another process. */
  options: Omit<TransformOptions, 'resolve'>;
  /** `fileResolver(search)` completes `options`. */
  search?: FileSearch;
  /** An empty folder that is removed when the debugger exits. */
  scratch: string;
}

/** The process to run under the debugger. The guest's arguments follow `args`. */
export interface Launch {
  program: string;
  args: string[];
  /** Added to the host's environment. */
  env?: Record<string, string>;
}

export type Engine = (request: LaunchRequest) => Promise<Launch>;
