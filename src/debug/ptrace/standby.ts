// An engine needs about as long to get ready as GDB does, and a person longer to type. So the first run starts with the
// session, and stops before any of the program has run. If `run` asks for anything else, that process is thrown away.
import { writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import type { Launch } from '../../engines/engine.js';
import { fileVersion } from '../../system/file-version.js';
import type { RunSettings } from '../relay/run-settings.js';
import { startTracee } from './start.js';
import type { Tracee } from './tracee.js';

const { SIGTRAP } = constants.signals;

export class Standby {
  private isOver = false;
  private readonly versions: string;
  /** Whether it got as far as its stop. */
  private readonly isReady: Promise<boolean>;

  static async start(settings: RunSettings, early: NonNullable<Launch['standby']>): Promise<Standby> {
    return new Standby(await startTracee(settings.standbyCommand(early.args), false), settings, early);
  }

  private constructor(
    private readonly tracee: Tracee,
    private readonly settings: RunSettings,
    private readonly early: NonNullable<Launch['standby']>,
  ) {
    this.versions = early.inputs.map(fileVersion).join();
    this.isReady = this.runToStop();
  }

  /** The process, if it is what a `vRun` packet would start. Only the first call can give it. */
  async take(packet: string): Promise<Tracee | undefined> {
    const isSame = this.settings.isAsGiven(packet) && this.early.inputs.map(fileVersion).join() === this.versions;
    if (!this.isOver && isSame && (await this.wait())) {
      this.isOver = true;
      return this.tracee;
    }
    this.discard();
    return undefined;
  }

  discard(): void {
    if (this.isOver) return;
    this.isOver = true;
    this.tracee.kill();
    // This ends the wait for its stop.
    this.tracee.interrupt();
  }

  /** GDB passes no Ctrl-C on while it waits for a process. But the terminal sends it to us too. */
  private async wait(): Promise<boolean> {
    const cancel = (): void => this.discard();
    process.once('SIGINT', cancel);
    writeFileSync(this.early.awaited, '');
    const isReady = await this.isReady;
    process.off('SIGINT', cancel);
    if (!this.isOver) return isReady;
    // The process may have left its progress on the line.
    console.error();
    throw new Error('the run was interrupted before the program started');
  }

  private async runToStop(): Promise<boolean> {
    for (let signal = 0; !this.isOver; ) {
      const stop = await this.tracee.resume((tid) => ({ step: false, signal: tid === this.tracee.pid ? signal : 0 }));
      if (stop.kind !== 'signal') break;
      if (stop.signal === SIGTRAP) return true;
      signal = stop.signal;
    }
    return false;
  }
}
