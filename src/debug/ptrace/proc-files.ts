import { readFileSync } from 'node:fs';
import { escapeBinary, fromHex, UNSUPPORTED } from '../relay/packets.js';

const NO_SUCH_FILE = 'F-1,2';

/** Answers `vFile` packets for `/proc`, from which GDB learns of the vDSO and of mappings. Gives the handler. */
export function procFiles(): (request: string) => string {
  const open = new Map<number, Buffer>();
  let descriptors = 0;
  return (request) => {
    const [, operation, ...fields] = request.split(/[:,]/);
    const [descriptor, count, offset] = fields.map((field) => Number.parseInt(field, 16));
    if (operation === 'close') return open.delete(descriptor) ? 'F0' : NO_SUCH_FILE;
    if (operation === 'pread') {
      const data = open.get(descriptor)?.subarray(offset, offset + count);
      return data ? `F${data.length.toString(16)};${escapeBinary(data)}` : NO_SUCH_FILE;
    }
    if (operation !== 'open') return UNSUPPORTED;
    const path = fromHex(fields[0]);
    try {
      if (!path.startsWith('/proc/')) return NO_SUCH_FILE;
      open.set(++descriptors, readFileSync(path));
      return `F${descriptors.toString(16)}`;
    } catch {
      return NO_SUCH_FILE;
    }
  };
}
