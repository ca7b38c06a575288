// `redwarf debug` on a command of the user's own: a Node application, or a native host.
import { join } from 'node:path';
import { type Arrival, preloadOption, type SessionSettings } from '../engines/shared/session-link.js';
import { isTraced } from '../jit/native.js';
import { executableOf } from './command-line.js';
import { Lobby } from './lobby.js';
import { LINKER_GAP } from './null-size.js';
import { type DebuggerChoice, withDebugger } from './session.js';

export interface Application extends DebuggerChoice {
  /** The program, and the arguments that `run ARGUMENTS` leaves in place. */
  command: string[];
  args: string[];
  env: Record<string, string>;
  options: SessionSettings['options'];
  search: SessionSettings['search'];
}

function warnIfUnseen({ pid }: Arrival): void {
  if (isTraced(pid)) return;
  console.error(
    `redwarf: child process ${pid} loads WebAssembly, and will not stop. Use GDB with the relay, which follows ` +
      'children, or name the program that the child runs',
  );
}

/** Starts a debugger on the command, waits for it and gives its exit code. */
export function runApplication(application: Application): Promise<number> {
  const { command, args, env, options, search, showHost } = application;
  const { program, args: first } = executableOf(command[0]);
  return withDebugger(application, undefined, async ({ addresses, scratch, start }) => {
    const lobby = new Lobby(join(scratch, 'lobby'));
    lobby.onArrival = warnIfUnseen;
    const preload = preloadOption({ options: { ...options, addresses }, search, lobby: lobby.folder });
    const NODE_OPTIONS = `${preload} ${env.NODE_OPTIONS ?? process.env.NODE_OPTIONS ?? ''}`.trim();
    try {
      return await start({
        launch: { program, args: [...first, ...command.slice(1)], env: { ...env, NODE_OPTIONS } },
        args,
        lobby,
        guestSpace: { nullSize: LINKER_GAP, wraps: !showHost, hasSeveralMemories: true },
      });
    } finally {
      lobby.close();
    }
  });
}
