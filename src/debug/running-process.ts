// `redwarf debug --pid`.
import { closeSync, existsSync, openSync, readFileSync, readlinkSync } from 'node:fs';
import { basename } from 'node:path';
import { isTraced } from '../jit/native.js';
import { EnvironmentError } from '../system/errors.js';
import { hostLaunch } from './application.js';
import { serverEnvironment } from './lldb-server/start.js';
import { LINKER_GAP } from './null-size.js';
import { type DebuggerChoice, withDebugger } from './session.js';

/** Throws, with advice, unless a debugger may attach. Opening a process's memory needs the same right. */
function checkTraceable(pid: number): void {
  if (!existsSync(`/proc/${pid}`)) throw new EnvironmentError(`--pid ${pid}: no such process`);
  if (isTraced(pid)) throw new EnvironmentError(`process ${pid} has a debugger already: detach that one first`);
  try {
    closeSync(openSync(`/proc/${pid}/mem`, 'r+'));
    readlinkSync(`/proc/${pid}/exe`);
  } catch (error) {
    throw new EnvironmentError(
      `process ${pid} cannot be traced (${(error as NodeJS.ErrnoException).code}): run as its user, and have ` +
        '"sysctl kernel.yama.ptrace_scope" at 0; in a container add --cap-add=SYS_PTRACE',
    );
  }
}

/** Attaches a debugger, waits for it and gives its exit code. The process runs on afterwards. */
export function attachToProcess(pid: number, choice: DebuggerChoice): Promise<number> {
  return withDebugger(choice, undefined, ({ kind, scratch, start }) => {
    checkTraceable(pid);
    const path = readlinkSync(`/proc/${pid}/exe`);
    const maps = readFileSync(`/proc/${pid}/maps`, 'latin1');
    if (basename(path) === 'node' && !maps.includes('redwarf-jit')) {
      throw new EnvironmentError(
        `process ${pid} has registered no code: start it as "node --import redwarf/register", or under redwarf debug`,
      );
    }
    return start({
      // `lldb-server` 19 has been seen to read on without end as it attached.
      launch: {
        ...hostLaunch(existsSync(path) ? path : `/proc/${pid}/exe`),
        env: serverEnvironment(kind, choice, scratch),
      },
      args: [],
      attachTo: pid,
      guestSpace: {
        nullSize: LINKER_GAP,
        wraps: !choice.showHost,
        hasSeveralMemories: true,
        convertsImages: true,
      },
    });
  });
}
