// An engine has a dozen helper threads, asleep nearly all the time. To wake each of them twice for every stop costs more
// than the stop itself. A thread that enters its wait under `PTRACE_SYSCALL` stops by itself when the wait ends, before
// it runs any code, so it can be left asleep.
import { Registers } from './registers.js';

/** `futex`, `restart_syscall`, `epoll_wait` and `epoll_pwait`. None of them changes what a guest can see. */
const WAITS = [202, 219, 232, 281];

/** A thread is followed up to its next system call. If that is a wait, it is asleep until the call ends. */
export type Idling = 'followed' | 'asleep' | undefined;

/** A thread's state after a stop at the start or the end of a system call. */
export function afterSystemCallStop(tid: number, before: Idling): Idling {
  return before === 'followed' && WAITS.includes(new Registers(tid).get('orig_rax')) ? 'asleep' : undefined;
}
