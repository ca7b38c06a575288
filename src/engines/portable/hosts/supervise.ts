import { once } from 'node:events';
import type { Ending, Run, Running } from '../../shared/machine/machine.js';

/** Starts the launch's program. The run ends with it, and `stopListening` is then called once. */
export function supervise(run: Run, stopListening: () => void): Running {
  const child = run.spawn();
  let isOver = false;
  const finish = (): void => {
    if (!isOver) stopListening();
    isOver = true;
  };
  const ended = once(child, 'exit').then(([code, signal]): Ending => {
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
