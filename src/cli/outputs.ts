import { chmodSync, closeSync, openSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { getSystemErrorMap } from 'node:util';
import { Pieces } from '../native/pieces.js';
import { UsageError } from './errors.js';

export interface Output {
  /** `-` is standard output. */
  path: string;
  data: Uint8Array | string | Pieces;
  /** For a file that does not exist yet; one that is replaced keeps its own. */
  mode?: number;
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Equal for two names of one file. Devices have none: `/dev/null` may be named twice. */
function identity(path: string): string | undefined {
  if (path === '-') return path;
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  if (!stats) return resolve(path);
  return stats.isFile() ? `${stats.dev}:${stats.ino}` : undefined;
}

/** Refuses outputs that would replace an input or each other. Leave out an input that the command may replace. */
export function checkOutputs(outputs: (string | undefined)[], inputs: (string | undefined)[]): void {
  const read = new Set(inputs.map((path) => path && path !== '-' && identity(path)));
  const written = new Set<string>();
  for (const path of outputs) {
    if (path === '') throw new UsageError('an output needs a file name, or - for standard output');
    const id = path && identity(path);
    if (!id) continue;
    if (read.has(id)) throw new UsageError(`${path} is an input, so it cannot be an output too`);
    if (written.has(id)) throw new UsageError(`two outputs go to ${path === '-' ? 'standard output' : path}`);
    written.add(id);
  }
}

const joined = (data: Output['data']): Uint8Array | string => (data instanceof Pieces ? data.join() : data);

function writeStdout(data: Output['data']): Promise<void> {
  return new Promise((done, fail) => {
    // A reader that has seen enough, such as `head`, is not a failure.
    process.stdout.once('error', (error: NodeJS.ErrnoException) => (error.code === 'EPIPE' ? done() : fail(error)));
    process.stdout.write(joined(data), (error) => error || done());
  });
}

/** Words a system error in terms of the user's path, not of the temporary file. */
async function writing(path: string, write: () => unknown): Promise<void> {
  try {
    await write();
  } catch (error) {
    const failure = error as NodeJS.ErrnoException;
    failure.message = `${path}: cannot write: ${getSystemErrorMap().get(failure.errno ?? 0)?.[1] ?? failure.message}`;
    throw failure;
  }
}

/** Writes beside the target and notes the rename to come. A device or a pipe is written directly. */
async function stage({ path, data, mode }: Output, renames: Map<string, string>): Promise<void> {
  const old = statSync(path, { throwIfNoEntry: false });
  // A pipe may wait for its reader, and Ctrl-C has to get through meanwhile.
  if (old && !old.isFile()) return writeFile(path, joined(data));
  const target = old ? realpathSync(path) : path;
  const temporary = join(dirname(target), `.redwarf-${crypto.randomUUID()}.tmp`);
  renames.set(temporary, target);
  const file = openSync(temporary, 'wx', old?.mode ?? mode);
  try {
    for (const piece of data instanceof Pieces ? data.list : [data]) writeFileSync(file, piece);
  } finally {
    closeSync(file);
  }
  if (old) chmodSync(temporary, old.mode);
}

/** Writes all the outputs or, on a failure or Ctrl-C, none of the files. `inputs` are as for `checkOutputs`. */
export async function writeOutputs(outputs: Output[], inputs: (string | undefined)[] = []): Promise<void> {
  checkOutputs(
    outputs.map(({ path }) => path),
    inputs,
  );
  const renames = new Map<string, string>();
  const cleanUp = (): void => {
    for (const temporary of renames.keys()) rmSync(temporary, { force: true });
    for (const signal of SIGNALS) process.off(signal, interrupt);
  };
  const interrupt = (signal: NodeJS.Signals): void => {
    cleanUp();
    process.kill(process.pid, signal);
  };
  for (const signal of SIGNALS) process.on(signal, interrupt);
  try {
    for (const output of outputs) {
      if (output.path === '-') await writeStdout(output.data);
      else await writing(output.path, () => stage(output, renames));
    }
    // Signals that came during the writes are delivered between these two turns of the event loop.
    await setImmediate();
    await setImmediate();
    for (const [temporary, target] of renames) await writing(target, () => renameSync(temporary, target));
  } finally {
    cleanUp();
  }
}
