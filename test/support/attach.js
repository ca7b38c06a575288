import { spawn } from 'node:child_process';
import { once } from 'node:events';

/** Starts Node with `args`, waits for its first output, and gives `use` its process id. It must read its stdin. */
export async function withRunningNode(args, use, options = {}) {
  const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'inherit'], ...options });
  try {
    await once(child.stdout, 'data');
    return use(child.pid);
  } finally {
    child.kill('SIGKILL');
  }
}
