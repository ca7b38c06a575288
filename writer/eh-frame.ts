import { ByteWriter } from './bytes.js';
import {
  type CallConvention,
  endRecord,
  type UnwoundCode,
  writeCieFactors,
  writeInitialInstructions,
  writeRows,
} from './frames.js';

export interface EhFrame {
  /** The section: one CIE, the FDEs and a terminator. Its addresses are absolute, so it may be placed anywhere. */
  bytes: Uint8Array;
  /** Where each FDE is in `bytes`, for unwinders that register them one at a time. */
  entries: number[];
}

const DW_EH_PE_absptr = 0;

export function writeEhFrame(convention: CallConvention, code: readonly UnwoundCode[]): EhFrame {
  const out = new ByteWriter();
  const cie = out.beginLength();
  out.u32(0).u8(1).cString('zR');
  writeCieFactors(out, convention);
  out.uleb(1).u8(DW_EH_PE_absptr);
  writeInitialInstructions(out, convention);
  endRecord(out, cie);

  const entries = code.map((piece) => {
    const start = out.length;
    const fde = out.beginLength();
    // The CIE pointer is the distance back from itself, and the CIE is at 0.
    out.u32(fde).u64(piece.address).u64(piece.size).uleb(0);
    writeRows(out, piece, convention);
    endRecord(out, fde);
    return start;
  });
  return { bytes: out.u32(0).view(), entries };
}
