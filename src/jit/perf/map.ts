import { NativeImage } from '../../read/elf/native-image.js';
import { printable } from '../../read/printable.js';

/** The lines of `/tmp/perf-PID.map` for an image that `transform` made: each function's address, size and name. */
export function perfMap(elf: Uint8Array): string {
  const lines = new NativeImage(elf).functions.map(
    ({ address, size, name }) => `${address.toString(16)} ${size.toString(16)} ${printable(name)}\n`,
  );
  return lines.join('');
}
