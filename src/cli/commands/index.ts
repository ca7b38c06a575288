import type { CommandModule } from 'yargs';
import { attachCommand } from './attach.js';
import { checkCommand } from './check.js';
import { dap } from './dap.js';
import { debug } from './debug.js';
import { dumpCommand } from './dump.js';
import { goldenCommand } from './golden.js';
import { instrumentCommand } from './instrument.js';
import { lookupCommand } from './lookup.js';
import { mapCommand } from './map.js';
import { pinCommand } from './pin.js';
import { serveCommand } from './serve.js';
import { transformCommand } from './transform.js';
import { wavmCompile } from './wavm-compile.js';

/**
 * Each handler imports what it needs when it runs, so that no command pays for another's start-up.
 * A positional that may be `-` needs `nargs`, or yargs drops it.
 */
export const commands = [
  transformCommand,
  debug,
  dap,
  instrumentCommand,
  serveCommand,
  attachCommand,
  mapCommand,
  dumpCommand,
  lookupCommand,
  checkCommand,
  goldenCommand,
  pinCommand,
  wavmCompile,
] as CommandModule[];
