import { once } from 'node:events';
import type { Ending, Run, Running } from '../../shared/machine/machine.js';

/** Hands instances to `connect`, until the function that it gives is called. */
export type Listener = (connect: Run['connect']) => (() => void) | Promise<() => void>;

/** Starts the launch's program, and listens for as long as that runs. */
export async function supervise(run: Run, listen: Listener): Promise<Running> {
  let [hasConnected, isOver] = [false, false];
  const stopListening = await listen((link) => {
    hasConnected = true;
    run.connect(link);
  });
  const child = run.spawn();
  const finish = (): void => {
    if (!isOver) stopListening();
    isOver = true;
  };
  const ended = once(child, 'exit').then(([code, signal]): Ending => {
    if (!isOver && !hasConnected) console.error('redwarf: the host has ended, and no module has reached the debugger');
    finish();
    return signal ? { signal } : { code };
  });
  const kill = (): void => {
    // It leads a process group, and may be a script that has started the engine.
    if (!isOver) process.kill(-(child.pid as number), 'SIGKILL');
    finish();
  };
  return { ended, kill };
}
