import { InputError } from '../../../read/errors.js';
import { EnvironmentError } from '../../../system/errors.js';
import { MissingImport } from './linker.js';

/** As a shell reports a native program that aborted. */
const TRAP_EXIT_CODE = 134;
const EXPECTED_ERRORS = [InputError, EnvironmentError, MissingImport, WebAssembly.LinkError, WebAssembly.CompileError];

/** What a host says, and exits with, when running a module has thrown. */
export function describeFailure(error: unknown, modulePath: string): { message: string; code: number } {
  const { message, stack } = error as Error;
  if (error instanceof WebAssembly.Exception)
    return { message: 'the program threw an exception that it did not catch', code: TRAP_EXIT_CODE };
  if (error instanceof WebAssembly.RuntimeError || /^Maximum call stack/.test(message))
    return { message: `the program trapped: ${message}`, code: TRAP_EXIT_CODE };
  const isExpected = EXPECTED_ERRORS.some((type) => error instanceof type);
  return { message: isExpected ? `${modulePath}: ${message}` : String(stack), code: 1 };
}
