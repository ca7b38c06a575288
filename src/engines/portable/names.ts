/** Where a module for a JavaScript host imports its channel and its companion from. */
export const IMPORT_MODULE = 'redwarf';

/** The exports that `agent.ts` uses. */
export const ADDED = {
  memory: 'redwarf.linear',
  store: 'redwarf.store',
  /** The start function, which has to wait until the agent has the memory. */
  start: 'redwarf.begin',
  top: 'redwarf.top',
  fuel: 'redwarf.fuel',
  floor: 'redwarf.floor',
  call: 'redwarf.call',
  poll: 'redwarf.poll',
  trap: 'redwarf.trap',
  unwind: 'redwarf.unwind',
} as const;
