/** Something about the machine stops the work: a missing tool, an unsupported system. The message says what to do. */
export class EnvironmentError extends Error {
  override readonly name: string = 'EnvironmentError';
}
