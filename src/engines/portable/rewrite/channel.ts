import { SECTION } from '../../../read/wasm/sections.js';
import { ADDED, IMPORT_MODULE } from '../names.js';
import type { AddedImport, Additions } from './additions.js';
import type { Store } from './stores.js';

/** How the stub reaches the server. `../../shared/machine/wire.ts` has what they say. */
export interface Channel {
  /** Those that the module has already are reused. */
  imports: AddedImport[];
  /** The text of a function without parameters, results or locals, that serves one stop. */
  define(added: Additions, store: Store): string;
  /** Text that gives 0 if a poll is sure to be in vain. */
  isWanted?: string;
  /** Text that runs `$callFunction` and gives -1, or else catches its trap and gives the kind. */
  protectedCall?: string;
  /** By the name of one of `imports`: the added function that the program gets in its place. */
  wraps?: Record<string, string>;
  /** Nothing is left after a trap, so the program has to stop before it. */
  foreseesTraps?: boolean;
  /** The host runs the start function itself. */
  holdsStart?: boolean;
}

/** For a module that is debugged only through its core dump. */
export const noChannel: Channel = { imports: [], define: () => '', isWanted: 'i32.const 0' };

/** For JavaScript hosts, through `../agent.ts`. */
export const importChannel: Channel = {
  imports: [
    { module: IMPORT_MODULE, name: 'serve', type: '->' },
    { module: IMPORT_MODULE, name: 'isWanted', type: '-> i32' },
    { module: IMPORT_MODULE, name: 'protectedCall', type: '-> i32' },
  ],
  isWanted: 'call $isWanted',
  protectedCall: 'call $protectedCall',
  holdsStart: true,
  define(added) {
    const start = added.module.open(SECTION.start)?.uleb();
    if (start !== undefined) added.export(ADDED.start, 'function', added.renumbered(start));
    if (added.module.memories.length > 0) added.export(ADDED.memory, 'memory', 0);
    for (const name of ['top', 'fuel', 'floor'] as const)
      added.export(ADDED[name], 'global', added.global(name, 'i32'));
    for (const name of ['poll', 'trap', 'unwind'] as const) added.export(ADDED[name], 'function', added.indexOf(name));
    added.export(ADDED.call, 'function', added.indexOf('callFunction'));
    return 'call $serve';
  },
};
