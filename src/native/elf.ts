import elfy from 'elfy';
import type { SectionFields } from '../../writer/elf.js';
import { Cursor } from '../read/cursor.js';
import { isElf, SECTION_HEADER } from '../read/elf/codec.js';
import { ElfReader, type ElfSection } from '../read/elf/reader.js';
import { InputError } from '../read/errors.js';

export { isElf } from '../read/elf/codec.js';
export { STT } from '../read/elf/constants.js';
export type { ElfSection, ElfSymbol } from '../read/elf/reader.js';

export function artifactError(message: string): InputError {
  return new InputError(message, 'artifact');
}

export function artifactCursor(bytes: Uint8Array, label: string, pos: number = 0): Cursor {
  return new Cursor(bytes, label, pos, bytes.length, 'artifact');
}

function parse(bytes: Uint8Array): elfy.File {
  if (!isElf(bytes)) throw artifactError('not an ELF file');
  let file: elfy.File;
  try {
    const [parser, buffer] = [new elfy.Parser(), Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)];
    const header = parser.parseHeader(buffer);
    // `elfy` cannot count the sections of an object that has 65,280 or more.
    const isLarge = header.type === 'rel' && header.shnum === 0;
    file = isLarge ? { ...header, body: { programs: [], sections: [] } } : parser.execute(buffer);
  } catch {
    throw artifactError('the ELF header or section table is missing, damaged or cut short');
  }
  if (file.class !== '64' || file.endian !== 'lsb') throw artifactError('only 64-bit little-endian ELF is supported');
  if (file.shentsize !== SECTION_HEADER.size) throw artifactError('the ELF section headers have the wrong size');
  return file;
}

/** Another compiler's output, which has to be whole. `elfy`, which needs Node, finds its header, segments and sections. */
export class ElfFile extends ElfReader {
  /** `flags` is `e_flags`. */
  readonly header: Omit<elfy.File, 'body'>;
  readonly segments: elfy.Segment[];

  constructor(bytes: Uint8Array) {
    const { body, ...header } = parse(bytes);
    super(bytes, 'artifact', body.sections);
    this.header = header;
    this.segments = body.programs;
    for (const section of this.sections) this.whole(section);
  }

  /** A copy of a section's header with some fields changed. */
  editedHeader({ index }: ElfSection, fields: SectionFields): Uint8Array {
    return SECTION_HEADER.encode(fields, this.bytes.subarray(this.fileHeader.shoff + index * SECTION_HEADER.size));
  }
}
