import { existsSync, mkdirSync, readdirSync, rmSync, watch } from 'node:fs';
import { join } from 'node:path';
import { type Arrival, parseArrival } from '../engines/shared/session-link.js';

const isAlive = (pid: number): boolean => existsSync(`/proc/${pid}/exe`);

export const lobbyIn = (scratch: string): string => join(scratch, 'lobby');

/** The folder in which an application's Node processes wait, each before it compiles its first module. */
export class Lobby {
  /** The process goes on when this returns. */
  onArrival: (arrival: Arrival) => void = () => {};
  readonly close: () => void;

  constructor(readonly folder: string) {
    mkdirSync(folder, { recursive: true });
    const watcher = watch(folder, () => this.admit());
    this.close = () => {
      watcher.close();
      // A process that finds no folder does not wait.
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    };
  }

  private admit(): void {
    for (const name of readdirSync(this.folder)) {
      const arrival = parseArrival(name);
      if (!arrival) continue;
      try {
        this.onArrival(arrival);
      } catch (error) {
        // A test runner may end a worker at any time.
        if (isAlive(arrival.pid))
          console.error(`redwarf: process ${arrival.pid} will not stop: ${(error as Error).message}`);
      }
      rmSync(join(this.folder, name));
    }
  }
}
