import { Cursor } from '../cursor.js';
import { hex, type InputError, type InputKind, tolerate } from '../errors.js';
import { type CommonInformation, type FrameRow, runFrameProgram } from './frame-rows.js';

export type { CfaRule, FrameRow, RegisterRule } from './frame-rows.js';

export interface FrameOptions {
  /** The section's own address, from which `.eh_frame` counts its relative pointers. */
  address?: number;
  input?: InputKind;
  /** Takes the error of a damaged entry, which is then left out. Without it, the error is thrown. */
  onDamage?: (error: InputError) => void;
}

/** One FDE. */
export interface FrameDescription {
  /** Where the entry is in its section. */
  offset: number;
  /** Where the start address is in the section, which is where a relocation would apply. */
  addressSite: number;
  address: number;
  size: number;
  returnAddressRegister: number;
  /** Runs the entry's instructions. Each row is complete, and holds until the next. */
  rows(): FrameRow[];
}

type FrameSection = '.debug_frame' | '.eh_frame';

interface Cie extends CommonInformation {
  addressSize: number;
  pointerEncoding: number;
  hasAugmentationData: boolean;
}

const DWARF64 = 0xffffffff;
const PE = { absolute: 0, uleb: 1, signed: 8, pcRelative: 0x10 } as const;

class FrameReader {
  private readonly cies = new Map<number, Cie>();

  constructor(
    private readonly bytes: Uint8Array,
    private readonly section: FrameSection,
    private readonly options: FrameOptions,
  ) {}

  readAll(): FrameDescription[] {
    const found: FrameDescription[] = [];
    const rethrow = (error: InputError): never => {
      throw error;
    };
    const onDamage = this.options.onDamage ?? rethrow;
    for (let offset = 0; offset < this.bytes.length; ) {
      const entry = tolerate(() => this.open(offset), onDamage);
      if (!entry) break;
      const { body, cie } = entry;
      const description = cie === undefined ? undefined : tolerate(() => this.readFde(offset, body, cie), onDamage);
      if (description) found.push(description);
      offset = body.end;
    }
    return found;
  }

  /** An entry's contents after its id, and where its CIE is if it is an FDE. */
  private open(offset: number): { body: Cursor; cie?: number } {
    const cursor = new Cursor(this.bytes, this.section, offset, undefined, this.options.input);
    if (offset < 0) cursor.fail('an entry points before the section');
    const length = cursor.u32();
    const body = cursor.limit(length === DWARF64 ? cursor.u64() : length);
    if (body.done) return { body };
    const idSite = body.pos;
    if (this.section === '.eh_frame') {
      const distance = body.u32();
      return { body, cie: distance === 0 ? undefined : idSite - distance };
    }
    const id = length === DWARF64 ? body.u64() : body.u32();
    return { body, cie: id >= DWARF64 ? undefined : id };
  }

  private readCie(offset: number): Cie {
    const { body, cie: parent } = this.open(offset);
    if (parent !== undefined) body.fail('a CIE was expected here', offset);
    const version = body.u8();
    if (![1, 3, 4].includes(version)) body.fail(`unknown CIE version ${version}`, offset);
    const augmentation = body.cString();
    const addressSize = version === 4 ? body.u8() : 8;
    if (version === 4) body.u8();
    const cie: Cie = {
      codeAlignment: body.uleb(),
      dataAlignment: body.sleb(),
      returnAddressRegister: version === 1 ? body.u8() : body.uleb(),
      addressSize,
      pointerEncoding: PE.absolute,
      hasAugmentationData: augmentation.startsWith('z'),
      instructions: body,
    };
    if (cie.hasAugmentationData) this.readAugmentation(cie, augmentation, body.limit(body.uleb()));
    else if (augmentation) body.fail(`unknown CIE augmentation ${JSON.stringify(augmentation)}`, offset);
    this.cies.set(offset, cie);
    return cie;
  }

  /** The letters are those of the Linux Standard Base; only `R` matters to us, but others may come before it. */
  private readAugmentation(cie: Cie, letters: string, data: Cursor): void {
    for (const letter of letters) {
      if (letter === 'R') cie.pointerEncoding = data.u8();
      else if (letter === 'L') data.u8();
      else if (letter === 'P') readEncoded(data, data.u8(), cie.addressSize);
    }
  }

  private readPointer(cursor: Cursor, cie: Cie): number {
    const site = cursor.pos;
    const value = readEncoded(cursor, cie.pointerEncoding, cie.addressSize);
    const origin = cie.pointerEncoding & 0xf0;
    if (origin === PE.pcRelative) return (this.options.address ?? 0) + site + value;
    return origin === PE.absolute ? value : cursor.fail(`unsupported pointer encoding ${hex(origin)}`, site);
  }

  private readFde(offset: number, body: Cursor, cieOffset: number): FrameDescription {
    const cie = this.cies.get(cieOffset) ?? this.readCie(cieOffset);
    const addressSite = body.pos;
    const address = this.readPointer(body, cie);
    const size = readEncoded(body, cie.pointerEncoding, cie.addressSize);
    if (cie.hasAugmentationData) body.skip(body.uleb());
    const rows = (): FrameRow[] => runFrameProgram(cie, body, (cursor) => this.readPointer(cursor, cie) - address);
    return { offset, addressSite, address, size, returnAddressRegister: cie.returnAddressRegister, rows };
  }
}

/** A `DW_EH_PE_*` number, before its origin is added. */
function readEncoded(cursor: Cursor, encoding: number, addressSize: number): number {
  const format = encoding & 7;
  const signed = (encoding & PE.signed) !== 0;
  if (format === PE.uleb) return signed ? cursor.sleb() : cursor.uleb();
  const size = format === PE.absolute ? addressSize : 1 << (format - 1);
  if (size === 8) return Number(BigInt.asIntN(64, cursor.bigU64()));
  if (size !== 2 && size !== 4) cursor.fail(`unsupported pointer encoding ${hex(encoding)}`);
  const value = cursor.uint(size);
  return signed ? (value << (32 - 8 * size)) >> (32 - 8 * size) : value;
}

/** The FDEs of a call frame section (DWARF 5, section 6.4), in the section's order. */
export function readFrames(bytes: Uint8Array, section: FrameSection, options: FrameOptions = {}): FrameDescription[] {
  return new FrameReader(bytes, section, options).readAll();
}
