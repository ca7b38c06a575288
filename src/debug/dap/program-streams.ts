// Where the program reads and writes, if that is not nothing and the debug console.
import { closeSync, constants, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { Fields, Peer } from './protocol.js';

const TERMINAL_KINDS: Record<string, string> = { integratedTerminal: 'integrated', externalTerminal: 'external' };
/** It names its terminal in the file `$0`, and keeps the editor's shell from reading it while that file and we last. */
const HOLD_TERMINAL =
  'trap "" INT QUIT TSTP; tty >"$0"; while [ -e "$0" ] && kill -0 "$1" 2>/dev/null; do sleep 1; done';
const POLL_MS = 20;
const PATIENCE_MS = 60_000;

export interface ProgramStreams {
  /** Paths. */
  input?: string;
  terminal?: string;
  close(): void;
}

export function openStream(path: string, mode: 'r' | 'w'): number {
  return openSync(path, (mode === 'r' ? constants.O_RDONLY : constants.O_WRONLY) | constants.O_NOCTTY);
}

async function editorsTerminal(editor: Peer, kind: string, cwd: string): Promise<ProgramStreams> {
  const folder = mkdtempSync(join(tmpdir(), 'redwarf-'));
  const close = (): void => rmSync(folder, { recursive: true, force: true });
  const file = join(folder, 'terminal');
  writeFileSync(file, '');
  try {
    const args = ['/bin/sh', '-c', HOLD_TERMINAL, file, String(process.pid)];
    await editor.request('runInTerminal', { kind, title: 'redwarf', cwd, args });
    for (let waited = 0; waited < PATIENCE_MS; waited += POLL_MS) {
      const [, terminal] = /^(\/.*)\n/.exec(readFileSync(file, 'utf8')) ?? [];
      if (terminal) return { terminal, input: terminal, close };
      await setTimeout(POLL_MS);
    }
    throw new Error('the editor has started no terminal: leave "console" out');
  } catch (error) {
    close();
    throw error;
  }
}

/** `client` has the arguments of `initialize`. */
export async function programStreams(editor: Peer, client: Fields, configuration: Fields): Promise<ProgramStreams> {
  const { console: wanted = 'internalConsole', stdin, cwd = '.' } = configuration;
  const input = stdin ? { input: resolve(cwd, String(stdin)) } : undefined;
  try {
    if (input) closeSync(openStream(input.input, 'r'));
  } catch (error) {
    throw new Error(`"stdin": cannot read ${input?.input}: ${(error as NodeJS.ErrnoException).code}`);
  }
  if (wanted === 'internalConsole') return { ...input, close() {} };
  if (!Object.hasOwn(TERMINAL_KINDS, wanted))
    throw new Error(`"console" is internalConsole, ${Object.keys(TERMINAL_KINDS).join(' or ')}, not ${wanted}`);
  if (!client.supportsRunInTerminalRequest) throw new Error('this editor offers no terminal: give a file as "stdin"');
  return { ...(await editorsTerminal(editor, TERMINAL_KINDS[wanted], resolve(cwd))), ...input };
}
