import { readdirSync, readFileSync } from 'node:fs';
import { EnvironmentError } from '../../system/errors.js';
import type { ShellCommand } from '../relay/run-settings.js';
import { Registers } from './registers.js';
import { PTRACE, ptrace, seize, signalInfo, spawnTraced } from './system.js';
import { Tracee } from './tracee.js';

const SYSCALL = [0x0f, 0x05];
const SYS_MMAP = 9;
const MAP_PRIVATE_ANONYMOUS = 0x22;
const MAP_FIXED_NOREPLACE = 0x100000;
const PROT_ALL = 7;
const PAGE_SIZE = 4096;
/** Of `start_brk` in `/proc/PID/stat`, counted from the field after the command's name. */
const START_BRK_FIELD = 44;

/** Has the first thread make the call, and then leaves it as it was: in a system call, or about to take a signal. */
function callMmap(tracee: Tracee, args: Record<string, number>): number {
  const { pid, memory } = tracee;
  const [saved, signal] = [new Registers(pid), signalInfo(pid)];
  const pc = saved.get('rip');
  const code = memory.read(pc, SYSCALL.length);
  const hasBreakpoint = memory.hasBreakpoint(pc);
  memory.removeBreakpoint(pc);
  memory.write(pc, Buffer.from(SYSCALL));
  new Registers(pid).set({ ...args, rax: SYS_MMAP, orig_rax: -1, r8: -1, r9: 0 }).store();
  tracee.stepOnce(pid);
  const result = new Registers(pid).get('rax');
  memory.write(pc, code);
  if (hasBreakpoint) memory.insertBreakpoint(pc);
  saved.store();
  ptrace(PTRACE.setSigInfo, pid, 0, signal);
  return result;
}

/**
 * The heap of a program that is not position-independent grows among the guest's addresses. A page in its way makes
 * `malloc` use high ones, where the debugger can still read JIT images and whatever else the engine allocates.
 */
function blockLowHeap(tracee: Tracee): void {
  const { pid } = tracee;
  const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
  const heap = Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[START_BRK_FIELD]);
  const interpreted = readFileSync(`/proc/${pid}/maps`, 'latin1').includes('/ld-');
  // A static C library takes its thread-local storage from this heap.
  if (heap >= 2 ** 32 || !interpreted) return;

  callMmap(tracee, { rdi: heap, rsi: PAGE_SIZE, rdx: 0, r10: MAP_PRIVATE_ANONYMOUS | MAP_FIXED_NOREPLACE });
}

/** Gives the address of new memory in the process that was started, for a debugger's own code and data. */
export function mapMemory(tracee: Tracee, size: number): number | undefined {
  const address = callMmap(tracee, { rdi: 0, rsi: size, rdx: PROT_ALL, r10: MAP_PRIVATE_ANONYMOUS });
  return address > 0 ? address : undefined;
}

/** Runs a command up to the first instruction of the program that it executes. */
export async function startTracee(command: ShellCommand, withChildren: boolean): Promise<Tracee> {
  const tracee = new Tracee(spawnTraced(command, withChildren));
  let stop = await tracee.nextStop();
  while (stop.kind === 'signal') {
    const { signal } = stop;
    stop = await tracee.resume(() => ({ step: false, signal }));
  }
  if (stop.kind !== 'exec') throw new EnvironmentError('the program could not be started');
  // The thread is still inside execve; this step only leaves it.
  tracee.stepOnce(tracee.pid);
  blockLowHeap(tracee);
  return tracee;
}

/** Stops a running process. */
export function attachTracee(pid: number): Tracee {
  if (!seize(pid)) throw new EnvironmentError(`process ${pid} cannot be traced`);
  const tracee = new Tracee(pid);
  // A thread may start another before it is seized itself.
  for (let isComplete = false; !isComplete; ) {
    const seized = readdirSync(`/proc/${pid}/task`).map(Number).filter(seize);
    tracee.stopWith(seized);
    isComplete = seized.length === 0;
  }
  return tracee;
}

let isAllowed = false;

/** Throws, with advice, where the system forbids ptrace. */
export function checkPtrace(): void {
  if (isAllowed) return;
  // The trace holds it at the exec. A shell that only exited could be gone before its memory is opened.
  new Tracee(spawnTraced({ script: 'exec /bin/sh -c :', env: {}, randomize: true })).kill();
  isAllowed = true;
}
