import { UsageError } from '../errors.js';

export const jsonFlag = { type: 'boolean', describe: 'Print JSON instead of text' } as const;

/** Hex needs its `0x`, so that no address is read in the wrong base unnoticed. */
export function parseAddress(text: string): bigint {
  if (/^(0x[\da-f]+|0|[1-9]\d*)$/i.test(text)) return BigInt(text);
  throw new UsageError(`"${text}" is not an address: write it as 0x1f4 or 500`);
}
