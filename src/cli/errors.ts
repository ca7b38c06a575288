import { InputError, type InputKind } from '../read/errors.js';
import { printable } from '../read/printable.js';
import { EnvironmentError } from '../system/errors.js';
import { clearProgress } from '../system/progress.js';

export const EXIT = { badInput: 1, usage: 2, environment: 3 } as const;

/** Writes to standard error. A message may quote a module's names, and a tool's lines. */
export function tell(message: string): void {
  console.error(message.replace(/[^\n\t]+/g, printable));
}

export class UsageError extends Error {}

/** Runs `work`, putting the right file's name in front of any complaint about an input. */
export async function naming<T>(paths: Partial<Record<InputKind, string>>, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const path = error instanceof InputError && paths[error.input];
    if (path) error.message = `${path === '-' ? 'standard input' : path}: ${error.message}`;
    throw error;
  }
}

function exitCodeOf(error: unknown): number | undefined {
  if (error instanceof UsageError || (error instanceof Error && error.name === 'YError')) return EXIT.usage;
  if (error instanceof EnvironmentError) return EXIT.environment;
  if (error instanceof InputError || (error instanceof Error && 'syscall' in error)) return EXIT.badInput;
  return undefined;
}

/** Turns an expected failure into one line and an exit code. Anything else is a bug, and keeps its stack trace. */
export async function exitOnError(work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    clearProgress();
    const code = exitCodeOf(error);
    if (code === undefined) throw error;
    tell(`redwarf: ${(error as Error).message}${code === EXIT.usage ? ' (see redwarf --help)' : ''}`);
    process.exitCode = code;
  }
}
