// LLDB gives a program a terminal of its own and copies from it late, and with other line ends. It takes other streams
// only by name, and a socket has none, so a batch session goes through FIFOs.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { isatty } from 'node:tty';

export interface Streams {
  commands: string[];
  /** For LLDB's own output, so that it stays in order with the program's. */
  output: number;
  close: () => Promise<void>;
}

/** A file setting takes the rest of its line as it is. */
export const pathSetting = (name: string, path: string): string =>
  `settings set target.${name} ${path.replaceAll('`', '\\`')}`;

/** Copies a FIFO to one of our streams. It is held open, so that the copy outlasts each run. */
function drain(fifo: string, to: number): { descriptor: number; close: () => Promise<unknown> } {
  const exit = once(spawn('cat', [fifo], { stdio: ['ignore', to, 'ignore'], detached: true }), 'exit');
  const descriptor = openSync(fifo, 'w');
  const close = (): Promise<unknown> => {
    closeSync(descriptor);
    return exit;
  };
  return { descriptor, close };
}

export function batchStreams(scratch: string): Streams {
  const [input, output, error] = ['stdin', 'stdout', 'stderr'].map((name) => join(scratch, name));
  execFileSync('mkfifo', [input, output, error]);
  // The first run reads the input; later runs find it used up, as they would under GDB.
  const script = 'exec >"$0"; ln -sf /dev/null "$0"; exec cat';
  const feeder = isatty(0) ? undefined : spawn('/bin/sh', ['-c', script, input], { stdio: [0, 'ignore', 'ignore'] });
  const drains = [drain(output, 1), drain(error, 2)];
  return {
    commands: [
      pathSetting('input-path', feeder ? input : `/proc/${process.pid}/fd/0`),
      pathSetting('output-path', output),
      pathSetting('error-path', error),
    ],
    output: drains[0].descriptor,
    async close() {
      feeder?.kill();
      await Promise.all(drains.map(({ close }) => close()));
    },
  };
}
