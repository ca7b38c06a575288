// The format is in Linux's tools/perf/Documentation/jitdump-specification.txt.
import { ByteWriter } from '../../../writer/bytes.js';
import { PROCESSORS } from '../../read/elf/constants.js';
import { NativeImage, type NativeSymbol } from '../../read/elf/native-image.js';
import { hex, InputError } from '../../read/errors.js';
import { printable } from '../../read/printable.js';
import { functionLines, type SourceLine } from './lines.js';

export interface JitdumpOptions {
  /** The process that runs the code. The file must be called `jit-PID.dump`. */
  pid: number;
  /** Nanoseconds of `CLOCK_MONOTONIC`, as `process.hrtime.bigint()` gives them, from before the code first runs. */
  timestamp: bigint;
  /** Supplies a function's machine code. */
  readCode(address: number, size: number): Uint8Array;
}

const MAGIC = 0x4a695444;
const VERSION = 1;
const HEADER_SIZE = 40;
const RECORD = { codeLoad: 0, debugInfo: 2 };

function record(out: ByteWriter, kind: number, timestamp: bigint, writeBody: () => void): void {
  const start = out.length;
  out.u32(kind).u32(0).u64(timestamp);
  writeBody();
  out.patchU32(start + 4, out.length - start);
}

function writeLines(out: ByteWriter, { address, size }: NativeSymbol, lines: SourceLine[]): void {
  // perf ends the line table at the last entry, which would leave the last line without any code.
  const entries = [...lines, { ...lines[lines.length - 1], address: address + size }];
  out.u64(address).u64(entries.length);
  for (const entry of entries) out.u64(entry.address).u32(entry.line).u32(0).cString(entry.file);
}

/** Makes one file's contents, an image at a time. */
export class JitdumpWriter {
  private hasHeader = false;
  /** perf names each function's file by its number. */
  private count = 0;

  /** The bytes to append. */
  add(elf: Uint8Array, { pid, timestamp, readCode }: JitdumpOptions): Uint8Array {
    const image = new NativeImage(elf);
    const out = new ByteWriter();
    if (!this.hasHeader) {
      out.u32(MAGIC).u32(VERSION).u32(HEADER_SIZE).u32(PROCESSORS[image.arch].machine);
      out.u32(0).u32(pid).u64(timestamp).u64(0);
    }
    for (const [symbol, lines] of functionLines(image)) {
      const { name, address, size } = symbol;
      const code = readCode(address, size);
      if (code.length !== size) {
        throw new InputError(`${name} has ${size} bytes at ${hex(address)}, but ${code.length} were given`, 'artifact');
      }
      if (lines.length > 0) record(out, RECORD.debugInfo, timestamp, () => writeLines(out, symbol, lines));
      record(out, RECORD.codeLoad, timestamp, () => {
        out
          .u32(pid)
          .u32(pid)
          .u64(address)
          .u64(address)
          .u64(size)
          .u64(this.count++);
        out.cString(printable(name)).bytes(code);
      });
    }
    this.hasHeader = true;
    return out.view();
  }
}

/** A jitdump file for `perf inject --jit`, with the functions and source lines of an image that `transform` made. */
export function jitdump(elf: Uint8Array, options: JitdumpOptions): Uint8Array {
  return new JitdumpWriter().add(elf, options);
}
