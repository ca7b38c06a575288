// `redwarf debug --engine browser`: the modules that the pages of a folder load.
import type { LaunchRequest } from '../engines/engine.js';
import { ENGINES } from '../engines/registry.js';
import { LINKER_GAP } from './null-size.js';
import { type DebuggerChoice, withDebugger } from './session.js';

export interface WebApplication extends DebuggerChoice, Pick<LaunchRequest, 'options' | 'search'> {
  folder: string;
}

/** Starts a debugger, waits for it and gives its exit code. */
export function runWebApplication(application: WebApplication): Promise<number> {
  const { folder, options, search } = application;
  return withDebugger(application, 'portable', async ({ addresses, scratch, start }) => {
    const { launch: serve } = await ENGINES.browser.launcher();
    const request = { modulePath: folder, args: [], env: {}, dirs: [], search, scratch };
    const launch = await serve({ ...request, options: { ...options, addresses } });
    return start({ launch, args: [], guestSpace: { nullSize: LINKER_GAP, wraps: false } });
  });
}
