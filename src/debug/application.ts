// `redwarf debug` on a command of the user's own: a Node application, or a native host.
import { join } from 'node:path';
import type { Launch } from '../engines/engine.js';
import { type Arrival, preloadOption, type SessionSettings } from '../engines/shared/session-link.js';
import { shippedScript } from '../engines/shared/tools.js';
import { isTraced } from '../jit/native.js';
import { reattach } from './artifacts.js';
import { executableOf } from './command-line.js';
import { previewOfCommand } from './known-modules.js';
import { serverEnvironment } from './lldb-server/start.js';
import { Lobby, lobbyIn } from './lobby.js';
import { LINKER_GAP } from './null-size.js';
import { type DebuggerChoice, withDebugger } from './session.js';
import { shellWord } from './shell.js';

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
    `redwarf: child process ${pid} loads WebAssembly, and will not stop. Leave out --no-relay, which follows ` +
      'no children, or run it in one process: a test file by itself, vitest --pool=threads, jest --runInBand',
  );
}

/** A program that we did not build, on any engine. */
export function hostLaunch(program: string, entries: string[] = []): Launch {
  const gdb = ['with language c -- set $_redwarf_foreign_host = 1', `source ${shippedScript('wasmtime_gdb.py')}`];
  // The GDB script stops there, to tell the relay where memory is.
  gdb.push(`with language c -- set $_redwarf_entries = "${entries.join(' ')} "`);
  // As in GDB, a shell may hand over to the program.
  return { program, args: [], commands: { gdb, lldb: ['settings set target.process.stop-on-exec false'] } };
}

/** Starts a debugger on the command, waits for it and gives its exit code. */
export function runApplication(application: Application): Promise<number> {
  const { command, env, options, search, showHost } = application;
  const { program, args: first } = executableOf(command[0]);
  return withDebugger(application, undefined, async ({ kind, addresses, scratch, start }) => {
    const translation = { options: { ...options, addresses }, search };
    const { args, entries } = await reattach(application.args, translation, join(scratch, 'artifacts'));
    const folder = lobbyIn(scratch);
    const server = serverEnvironment(kind, application, scratch);
    // The server has the lobby while it follows a run.
    const lobby = server ? undefined : new Lobby(folder);
    if (lobby) lobby.onArrival = warnIfUnseen;
    // GDB's script and our server do that for any command. No script hears of an exit in LLDB.
    const preload = preloadOption({
      ...translation,
      lobby: folder,
      reportsIdleness: kind === 'lldb' && !server,
      hidesProgress: application.frontEnd !== undefined,
    });
    const NODE_OPTIONS = `${preload} ${env.NODE_OPTIONS ?? process.env.NODE_OPTIONS ?? ''}`.trim();
    // This switches on a JIT that has `redwarf.h`. Its server finds the settings in NODE_OPTIONS too.
    const REDWARF_SERVE =
      process.env.REDWARF_SERVE || [process.execPath, process.argv[1], 'serve'].map(shellWord).join(' ');
    const words = [...first, ...command.slice(1), ...application.args];
    try {
      return await start({
        launch: {
          ...hostLaunch(program, entries),
          args: [...first, ...command.slice(1)],
          env: { REDWARF_SERVE, ...env, NODE_OPTIONS, ...server },
        },
        args,
        lobby,
        preview: previewOfCommand(words, { options, search }, scratch),
        guestSpace: { nullSize: LINKER_GAP, wraps: !showHost, hasSeveralMemories: true, convertsImages: true },
      });
    } finally {
      lobby?.close();
    }
  });
}
