import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createConnection, type Socket } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { isatty } from 'node:tty';
import type { Emulator } from '../../engines/engine.js';
import { EnvironmentError } from '../../system/errors.js';
import { endIfKilled } from '../orphans.js';
import { FAILED, OK, PacketStream, type Stub, UNSUPPORTED } from './packets.js';
import type { RunSettings } from './run-settings.js';

const FEATURES = ['PacketSize=1000', 'multiprocess+', 'vContSupported+', 'qXfer:features:read+', 'qXfer:auxv:read+'];
/** The replies while no program runs. */
const IDLE: [RegExp, string][] = [
  [/^[!H]/, OK],
  [/^\?/, 'W00'],
  [/^q[fs]ThreadInfo/, 'l'],
  [/^vCont\?/, 'vCont;c;C;s;S'],
  [/^(qXfer:|[gGmMTzZ])/, FAILED],
];
const KILLED = 'X09';
const RETRY_MS = 10;

/** qemu-user's stub serves one run of one program. This starts a new one for each `run`. */
export class EmulatorStub implements Stub {
  private child?: ChildProcess;
  private stream?: PacketStream;
  private answer = (_reply: string): void => {};

  constructor(
    private readonly settings: RunSettings,
    private readonly emulator: Emulator,
    private readonly socketPath: string,
  ) {}

  interrupt(): void {
    // qemu reads no packets while the program runs. A terminal has already sent it the signal.
    if (!isatty(0)) this.child?.kill('SIGINT');
  }

  close(): void {
    this.child?.kill('SIGKILL');
    this.child = this.stream = undefined;
  }

  request(packet: string): string | Promise<string> {
    if (packet.startsWith('qSupported')) return [...FEATURES, ...this.settings.negotiate(packet)].join(';');
    if (packet.startsWith('vRun')) return this.run(packet);
    if (packet.startsWith('vKill')) {
      this.close();
      return OK;
    }
    const reply = this.settings.accept(packet);
    if (reply !== undefined) return reply;
    return this.stream ? this.forward(packet) : (IDLE.find(([pattern]) => pattern.test(packet))?.[1] ?? UNSUPPORTED);
  }

  private async forward(packet: string): Promise<string> {
    const reply = await new Promise<string>((resolve) => {
      this.answer = resolve;
      this.stream?.send(packet);
    });
    if (/^[WX]/.test(reply)) this.close();
    return reply;
  }

  private async run(packet: string): Promise<string> {
    this.close();
    rmSync(this.socketPath, { force: true });
    const { program, args } = this.emulator;
    const { script, env } = this.settings.command(packet, [program, ...args, '-g', this.socketPath]);
    const child = spawn('/bin/sh', ['-c', script], { env, stdio: 'inherit' });
    this.child = child;
    endIfKilled(child);
    const socket = await this.connect(child);
    const stream = new PacketStream(socket);
    stream.onPacket = (reply) => this.answer(reply);
    socket.on('close', () => {
      if (this.stream !== stream) return;
      this.close();
      this.answer(KILLED);
    });
    this.stream = stream;
    await this.forward('qSupported:multiprocess+');
    return this.forward('?');
  }

  /** qemu gives no sign when it starts to listen. */
  private async connect(child: ChildProcess): Promise<Socket> {
    while (child.exitCode === null && child.signalCode === null) {
      const socket = createConnection(this.socketPath);
      try {
        await once(socket, 'connect');
        return socket;
      } catch {
        await setTimeout(RETRY_MS);
      }
    }
    throw new EnvironmentError(`${this.emulator.program} ended before the program started`);
  }
}
