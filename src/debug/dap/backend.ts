import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, write } from 'node:fs';
import type { Duplex } from 'node:stream';
import { endIfKilled } from '../orphans.js';
import { canTrace } from '../relay/start.js';
import { CHANNEL, READY } from './channel.js';
import { openStream, type ProgramStreams } from './program-streams.js';
import { type Fields, Peer } from './protocol.js';
import { OutputTerminal } from './terminal.js';

/** How long a debugger may take to leave by itself. */
const PATIENCE_MS = 5000;

/** A `redwarf debug` process, whose debugger speaks DAP. */
export class Backend {
  readonly peer: Peer;
  readonly exited: Promise<unknown>;
  /** The body of the `READY` event. It fails with what the process said, if that ends first. */
  readonly ready: Promise<Fields>;
  private readonly child: ChildProcess;
  private readonly channel: Duplex;
  private readonly terminal?: OutputTerminal;

  /** `args` are Node's. `onOutput` hears the program, and redwarf's own messages. */
  constructor(
    args: string[],
    cwd: string | undefined,
    streams: ProgramStreams,
    onOutput: (category: string, text: string) => void,
  ) {
    const input = streams.input ? openStream(streams.input, 'r') : undefined;
    const output = streams.terminal ? openStream(streams.terminal, 'w') : undefined;
    this.terminal = !output && canTrace() ? new OutputTerminal((text) => onOutput('stdout', text)) : undefined;
    const stdio = [input ?? 'ignore', output ?? this.terminal?.descriptor ?? 'pipe', 'pipe', 'pipe'] as const;
    this.child = spawn(process.execPath, args, { cwd, stdio: [...stdio] });
    endIfKilled(this.child);
    let complaint = '';
    this.child.stdout?.setEncoding('utf8').on('data', (text) => onOutput('stdout', text));
    this.child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      complaint = text;
      if (output) write(output, text, () => {});
      else onOutput('stderr', text);
    });
    this.channel = this.child.stdio[CHANNEL] as Duplex;
    this.peer = new Peer(this.channel, this.channel);
    // A debugger that leaves a request unread resets the connection.
    this.peer.ended.catch(() => {});
    this.exited = once(this.child, 'exit').finally(() => this.terminal?.close());
    const closed = once(this.child, 'close').finally(() => {
      for (const descriptor of [input, output]) if (descriptor) closeSync(descriptor);
    });
    this.ready = this.peer.next(READY).catch(async (error: Error) => {
      await closed;
      throw complaint ? new Error(complaint.trim()) : error;
    });
  }

  /** Passes on what the program has written so far. */
  flush(): void {
    this.terminal?.drain();
  }

  /** `args` are those of a `disconnect` request. */
  async end(args: Fields): Promise<void> {
    // GDB does not leave while its adapter waits for input, not even at SIGTERM.
    const hangUp = (): unknown => this.channel.end();
    this.peer.request('disconnect', args).then(hangUp, hangUp);
    const timer = setTimeout(() => this.child.kill('SIGKILL'), PATIENCE_MS);
    await this.exited;
    clearTimeout(timer);
  }
}
