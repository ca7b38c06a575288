import { readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { getSystemErrorMap } from 'node:util';
import { InputError, type InputKind } from '../read/errors.js';
import { parseJson } from '../read/json.js';
import { naming, UsageError } from './errors.js';

export { checkOutputs, type Output, writeOutputs } from './outputs.js';

let stdinTaken = false;

function readStdin(): Promise<Uint8Array> {
  if (stdinTaken) throw new UsageError('only one input can come from standard input');
  stdinTaken = true;
  return buffer(process.stdin);
}

/** Reads a file, or standard input for `-`. */
export function readInput(path: string, kind: InputKind = 'module'): Promise<Uint8Array> {
  if (path === '-') return readStdin();
  return naming({ [kind]: path }, () => {
    try {
      return readFileSync(path);
    } catch (error) {
      const { errno = 0, message } = error as NodeJS.ErrnoException;
      throw new InputError(getSystemErrorMap().get(errno)?.[1] ?? message, kind);
    }
  });
}

/** Reads an offset map's JSON. The value is not validated yet. */
export async function readMapFile(path: string): Promise<unknown> {
  const bytes = await readInput(path, 'map');
  return naming({ map: path }, () => parseJson(bytes, 'map'));
}
