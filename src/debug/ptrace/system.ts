// The Linux calls that Node lacks. Importing this file loads koffi.
import { closeSync, readSync, writeSync } from 'node:fs';
import { getSystemErrorName } from 'node:util';
import koffi from 'koffi';
import { EnvironmentError } from '../../system/errors.js';
import type { ShellCommand } from '../relay/run-settings.js';

export const PTRACE = {
  peekUser: 3,
  pokeUser: 6,
  cont: 7,
  singleStep: 9,
  getRegs: 12,
  setRegs: 13,
  getFpRegs: 14,
  setFpRegs: 15,
  detach: 17,
  syscall: 24,
  getEventMessage: 0x4201,
  getSigInfo: 0x4202,
  setSigInfo: 0x4203,
  seize: 0x4206,
  interrupt: 0x4207,
  peekSigInfo: 0x4209,
} as const;

const OPTIONS = { markSyscalls: 0x1, traceForks: 0x2 | 0x4, traceClone: 0x8, traceExec: 0x10, exitKill: 0x100000 };
const WAIT = { noHang: 1, tracedOnly: 0x80000000 | 0 };
const SPAWN = { defaultSignals: 4, signalMask: 8 };
const ADDR_NO_RANDOMIZE = 0x40000;
const AF_UNIX = 1;
const SOCK_STREAM_CLOEXEC = 0x80001;
/** Enough for any C library's `posix_spawnattr_t`, `posix_spawn_file_actions_t` and `sigset_t`. */
const OPAQUE_SIZE = 512;
const SIGINFO = { size: 128, code: 8 };

const libc = koffi.load(null);
const c = {
  ptraceValue: libc.func('long ptrace(int request, int tid, uint64_t address, uint64_t data)'),
  ptraceBuffer: libc.func('long ptrace(int request, int tid, uint64_t address, void *data)'),
  ptraceBuffers: libc.func('long ptrace(int request, int tid, void *address, void *data)'),
  waitpid: libc.func('int waitpid(int pid, void *status, int options)'),
  readMemory: libc.func('long process_vm_readv(int, uint64_t, long, uint64_t, long, long)'),
  personality: libc.func('int personality(unsigned long)'),
  socketpair: libc.func('int socketpair(int, int, int, void *)'),
  spawn: libc.func('int posix_spawn(void *, const char *, void *, void *, const char **, const char **)'),
  initActions: libc.func('int posix_spawn_file_actions_init(void *)'),
  addDup2: libc.func('int posix_spawn_file_actions_adddup2(void *, int, int)'),
  destroyActions: libc.func('int posix_spawn_file_actions_destroy(void *)'),
  initAttributes: libc.func('int posix_spawnattr_init(void *)'),
  setFlags: libc.func('int posix_spawnattr_setflags(void *, short)'),
  setDefaultSignals: libc.func('int posix_spawnattr_setsigdefault(void *, void *)'),
};

/** A thread may be killed at any time, so failure is ordinary: its exit is reported by `nextStatus`. */
export function ptrace(request: number, tid: number, address: number = 0, data: number | Uint8Array = 0): boolean {
  return (typeof data === 'number' ? c.ptraceValue : c.ptraceBuffer)(request, tid, address, data) !== -1;
}

/** Whether a thread that has stopped still stands. A fatal signal that another thread takes wakes it to die. */
export const isHeld = (tid: number): boolean => ptrace(PTRACE.getEventMessage, tid, 0, Buffer.allocUnsafe(8));

export function peekUser(tid: number, offset: number): number {
  return Number(BigInt.asUintN(32, BigInt(c.ptraceValue(PTRACE.peekUser, tid, offset, 0))));
}

/** The `siginfo_t` of the signal that has stopped a thread. */
export function signalInfo(tid: number): Buffer {
  const info = Buffer.allocUnsafe(SIGINFO.size).fill(0);
  ptrace(PTRACE.getSigInfo, tid, 0, info);
  return info;
}

/** The code of a signal from the terminal, or from `int3`. */
export const SI_KERNEL = 0x80;

export const signalCode = (tid: number): number => signalInfo(tid).readInt32LE(SIGINFO.code);

/** Whether the kernel has raised a signal in a stopped thread, which the thread has yet to take. */
export function hasRaised(tid: number, signal: number): boolean {
  const info = Buffer.alloc(SIGINFO.size);
  // `struct ptrace_peeksiginfo_args`: one entry of the thread's own queue, at a 64-bit index.
  const which = Int32Array.of(0, 0, 0, 1);
  for (; c.ptraceBuffers(PTRACE.peekSigInfo, tid, which, info) > 0; which[0]++) {
    if (info.readInt32LE() === signal && info.readInt32LE(SIGINFO.code) > 0) return true;
  }
  return false;
}

const status = new Int32Array(new ArrayBuffer(4));

/** The next change of a traced thread. Our other children are left for Node to reap. */
export function nextStatus(block: boolean): { tid: number; status: number } | undefined {
  for (;;) {
    const tid = c.waitpid(-1, status, WAIT.tracedOnly | (block ? 0 : WAIT.noHang));
    if (tid > 0) return { tid, status: status[0] };
    if (tid === 0 || koffi.errno() !== koffi.os.errno.EINTR) return undefined;
  }
}

/** Most reads are of a few bytes, and would cost less than a buffer and two `iovec`s of their own. */
const scratch = Buffer.allocUnsafeSlow(4096);
const vectors = new BigUint64Array(new ArrayBuffer(32));
const [scratchAddress, vectorsAddress] = [koffi.address(scratch), koffi.address(vectors)];

/** As many of the bytes as the process could read. Unlike `/proc/PID/mem`, this obeys page protections. */
export function readMemory(pid: number, address: number, length: number): Buffer {
  const bytes = length > scratch.length ? Buffer.allocUnsafeSlow(length) : scratch;
  vectors[0] = bytes === scratch ? scratchAddress : koffi.address(bytes);
  vectors[2] = BigInt(address);
  vectors[1] = vectors[3] = BigInt(length);
  const read = bytes.subarray(0, Math.max(0, c.readMemory(pid, vectorsAddress, 1, vectorsAddress + 16n, 1, 0)));
  return bytes === scratch ? Buffer.from(read) : read;
}

/** Not `child_process`: Node would reap the child itself, and take its ptrace stops. */
function spawnShell({ script, env, randomize }: ShellCommand, fd3: number): number {
  const [actions, attributes] = [Buffer.alloc(OPAQUE_SIZE), Buffer.alloc(OPAQUE_SIZE)];
  c.initActions(actions);
  // Node marks its standard streams close-on-exec, and ignores SIGPIPE.
  for (const [to, from] of [0, 1, 2, fd3].entries()) c.addDup2(actions, from, to);
  c.initAttributes(attributes);
  c.setDefaultSignals(attributes, Buffer.alloc(OPAQUE_SIZE, 0xff));
  c.setFlags(attributes, SPAWN.defaultSignals | SPAWN.signalMask);

  const variables = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  const pid = new Int32Array(1);
  const persona = c.personality(0xffffffff);
  if (!randomize) c.personality(persona | ADDR_NO_RANDOMIZE);
  // Linux takes at most 128 kB in one argument.
  const args = ['sh', '-c', 'IFS=; eval "unset IFS; set --; $*"', 'sh', ...(script.match(/.{1,30000}/gsu) ?? [])];
  const error = c.spawn(pid, '/bin/sh', actions, attributes, [...args, null], [...variables, null]);
  c.personality(persona);
  c.destroyActions(actions);
  if (error) throw new EnvironmentError(`cannot start /bin/sh: ${getSystemErrorName(-error)}`);
  return pid[0];
}

const FOLLOWING = OPTIONS.markSyscalls | OPTIONS.traceClone | OPTIONS.traceExec;

/** Traces a thread of someone else's process, which outlives us. */
export const seize = (tid: number): boolean => ptrace(PTRACE.seize, tid, 0, FOLLOWING);

/** Starts a shell and traces it before it runs the command. Gives its process id. */
export function spawnTraced(command: ShellCommand, withChildren: boolean = false): number {
  const ends = new Int32Array(2);
  c.socketpair(AF_UNIX, SOCK_STREAM_CLOEXEC, 0, ends);
  const [ours, theirs] = ends;
  try {
    const script = `echo >&3; read -r _ <&3 || exit; exec 3>&-; ${command.script}`;
    let pid: number;
    try {
      pid = spawnShell({ ...command, script }, theirs);
    } finally {
      closeSync(theirs);
    }
    readSync(ours, Buffer.alloc(1));
    if (!ptrace(PTRACE.seize, pid, 0, FOLLOWING | OPTIONS.exitKill | (withChildren ? OPTIONS.traceForks : 0))) {
      throw new EnvironmentError(
        `this system forbids ptrace (${getSystemErrorName(-koffi.errno())}), which debuggers need: in a container add ` +
          '--cap-add=SYS_PTRACE; elsewhere check that "sysctl kernel.yama.ptrace_scope" is 0 or 1',
      );
    }
    writeSync(ours, '\n');
    return pid;
  } finally {
    closeSync(ours);
  }
}
