// What the page's script and the bridge agree on.

const OWN_PATH = '/.redwarf/';

export const ROUTE = {
  script: `${OWN_PATH}page.js`,
  /** Takes a module, and the kind of store in `?store=`. Gives the instrumented one in base64, or nothing. */
  module: `${OWN_PATH}module`,
  /** Takes an instance's bytes, with `?realm=` and `&instance=`. Gives the server's in base64, or nothing yet. */
  exchange: `${OWN_PATH}exchange`,
  /** An instance has been collected. */
  forget: `${OWN_PATH}forget`,
  /** A WebSocket for each page and worker, with `?realm=`. It carries `Notice`s, and closes when they go. */
  notices: `${OWN_PATH}notices`,
} as const;

/** The answers to an exchange when the debugger has let go of the instance, and when it has ended it. */
export const RELEASED = 404;
export const KILLED = 410;

/** A header of that answer, with the thread's other instances that are to stop soon. They can hear no notice meanwhile. */
export const SUMMONED = 'Redwarf-Summoned';

/** `exchanges` is how many the instance had made when bytes for it came, which tells whether it has them by now. */
export type Notice = { instance: number; exchanges: number } | 'reload';
