// GDB takes 60 ms to decode each megabyte of packets, but reads a file's read-only section from the file. So it has a
// file whose section lies where no process has memory, and is told that a large JIT image is in there.
import { closeSync, ftruncateSync, futimesSync, openSync, readSync, writeFileSync, writeSync } from 'node:fs';
import { ByteWriter } from '../../../writer/bytes.js';
import { addString, stringTable, writeFileHeader, writeSectionHeader } from '../../../writer/elf.js';
import { ENTRY } from '../../jit/register.js';
import { FILE_HEADER, isElf, SECTION_HEADER } from '../../read/elf/codec.js';
import { ET, SHF, SHT } from '../../read/elf/constants.js';

/** The address of the file's first byte. */
const ORIGIN = 2 ** 51;
/** The file is sparse. No part is used twice, as GDB may have its old contents in a buffer. */
const FILE_SIZE = 2 ** 32;
/** How much of the disk one run may take. */
const RUN_BUDGET = 2 ** 29;
/** More than such a buffer holds. The file's headers have the first block. */
const BLOCK = 2 ** 16;
const WORTH_COPYING = 2 ** 18;
const CHUNK = 2 ** 20;
/** GDB reads a `jit_code_entry` in one piece, and nothing else of that size that points at an ELF header. */
export const JIT_ENTRY_SIZE = ENTRY.imageSize + 8;

type Read = (address: number, length: number) => Buffer;

function headers(): Uint8Array {
  const [out, names] = [new ByteWriter(), stringTable()];
  const [own, strings] = ['.images', '.shstrtab'].map((name) => addString(names, name));
  const namesAt = FILE_HEADER.size + 3 * SECTION_HEADER.size;
  const place = { addr: ORIGIN + BLOCK, offset: BLOCK, size: FILE_SIZE - BLOCK };
  writeFileHeader(out, 'x86_64', { type: ET.exec, shoff: FILE_HEADER.size, shnum: 3, shstrndx: 2 });
  writeSectionHeader(out, {});
  writeSectionHeader(out, { nameOffset: own, type: SHT.progbits, flags: SHF.alloc, ...place });
  writeSectionHeader(out, { nameOffset: strings, type: SHT.strtab, offset: namesAt, size: names.length });
  return out.bytes(names.view()).view();
}

export class ImageWindow {
  private next = BLOCK;
  private usedInRun = 0;

  /** Gives nothing if the system refuses a file of that size. */
  static open(path: string): ImageWindow | undefined {
    const file = openSync(path, 'wx+', 0o600);
    try {
      writeFileSync(file, headers());
      const window = new ImageWindow(path, file);
      window.empty();
      return window;
    } catch {
      closeSync(file);
      return undefined;
    }
  }

  private constructor(
    readonly path: string,
    private readonly file: number,
  ) {}

  /** For a new process. */
  empty(): void {
    this.usedInRun = 0;
    ftruncateSync(this.file, BLOCK);
    ftruncateSync(this.file, FILE_SIZE);
    this.hideChange();
  }

  /** `readProcess`, but with the window's addresses, and with the entries of large images pointing there. */
  read(address: number, length: number, readProcess: Read): Buffer {
    if (address >= ORIGIN && address < ORIGIN + this.next) {
      const bytes = Buffer.alloc(length);
      return bytes.subarray(0, readSync(this.file, bytes, 0, length, address - ORIGIN));
    }
    const bytes = readProcess(address, length);
    if (length === JIT_ENTRY_SIZE && bytes.length === length) this.redirect(bytes, readProcess);
    return bytes;
  }

  private redirect(entry: Buffer, readProcess: Read): void {
    const [image, size] = [ENTRY.image, ENTRY.imageSize].map((at) => Number(entry.readBigUInt64LE(at)));
    const fits = size >= WORTH_COPYING && this.usedInRun + size <= RUN_BUDGET && this.next + size <= FILE_SIZE;
    // A guest's numbers could look like the address of Node's own header, which lies low.
    const isMapped = image >= 2 ** 32 && Number.isSafeInteger(image);
    if (!fits || !isMapped || !isElf(readProcess(image, 8)) || !this.copy(image, size, readProcess)) return;
    entry.writeBigUInt64LE(BigInt(ORIGIN + this.next), ENTRY.image);
    this.next += Math.ceil(size / BLOCK) * BLOCK;
    this.usedInRun += size;
  }

  /** If the disk is full, GDB reads the process. */
  private copy(image: number, size: number, readProcess: Read): boolean {
    try {
      for (let at = 0; at < size; at += CHUNK) {
        const length = Math.min(CHUNK, size - at);
        if (writeSync(this.file, readProcess(image + at, length), 0, length, this.next + at) < length) return false;
      }
      return true;
    } catch {
      return false;
    } finally {
      this.hideChange();
    }
  }

  /** At `run`, GDB would load the file again and say so. */
  private hideChange(): void {
    futimesSync(this.file, 1, 1);
  }
}
