/** Which of a caller's inputs an error is about, so that the CLI can put the file's name in front. */
export type InputKind = 'module' | 'map' | 'artifact';

/** Input that cannot be used. The message gives the place and the cause. */
export class InputError extends Error {
  override readonly name: string = 'InputError';

  constructor(
    message: string,
    readonly input: InputKind = 'module',
  ) {
    super(message);
  }
}

export function hex(value: number | bigint): string {
  return value < 0 ? `-0x${(-value).toString(16)}` : `0x${value.toString(16)}`;
}

/** `undefined` on damage, for a look at something whose damage is reported elsewhere or does not matter. */
export const unlessDamaged = <T>(read: () => T): T | undefined => tolerate(read, () => {});

/** Runs `read`, and hands damage to `onDamage` so that it costs only this part of the input. */
export function tolerate<T>(read: () => T, onDamage: (error: InputError) => void): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    onDamage(error);
    return undefined;
  }
}
