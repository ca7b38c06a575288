// How `redwarf debug --interpreter=dap` reaches the `redwarf dap` that started it.
import { fstatSync, writeSync } from 'node:fs';
import { EnvironmentError } from '../../system/errors.js';
import type { Invocation } from '../plan.js';
import { framed } from './protocol.js';

/** The descriptor on which the debugger speaks DAP. The standard streams stay the program's. */
export const CHANNEL = 3;
/** The event that comes before any of the debugger's. */
export const READY = 'redwarf/ready';

/** `commands` are those that the adapter cannot take on its command line. */
export function overChannel(invocation: Invocation, commands: string[] = []): Invocation {
  if (!fstatSync(CHANNEL).isSocket()) {
    invocation.close?.();
    throw new EnvironmentError('--interpreter=dap is only for "redwarf dap": have the editor start that');
  }
  writeSync(CHANNEL, framed({ seq: 0, type: 'event', event: READY, body: { commands } }));
  return { ...invocation, input: CHANNEL, output: CHANNEL };
}
