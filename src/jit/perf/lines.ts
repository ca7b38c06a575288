import { filePath } from '../../read/dwarf/line-header.js';
import { LineTable, ROW } from '../../read/dwarf/lines.js';
import type { NativeImage, NativeSymbol } from '../../read/elf/native-image.js';

export interface SourceLine {
  address: number;
  file: string;
  /** 0 for code that belongs to no line. */
  line: number;
}

function linesIn(table: LineTable, { address: start, size }: NativeSymbol): SourceLine[] {
  const { addresses, files, lines, flags, count, header } = table;
  const found: SourceLine[] = [];
  for (let row = table.rowAt(start), last = -1; row < count && addresses[row] < start + size; row++) {
    // Of several rows at one address, only the last covers any code.
    if (addresses[row + 1] === addresses[row]) continue;
    if (flags[row] & ROW.endSequence || (lines[row] === lines[last] && files[row] === files[last])) continue;
    found.push({
      address: Math.max(start, addresses[row]),
      file: filePath(header, files[row]) ?? '',
      line: lines[row],
    });
    last = row;
  }
  return found;
}

/** Each function of the image, with the places where its line changes. Inlined code has the callee's lines. */
export function* functionLines(image: NativeImage): Generator<[NativeSymbol, SourceLine[]]> {
  const left = new Map(image.functions.map((symbol) => [symbol.address, symbol]));
  for (const { lineHeader } of image.readDwarf().units) {
    const table = lineHeader && new LineTable(lineHeader);
    for (let row = 0; table && row < table.count; row++) {
      const symbol = table.flags[row] & ROW.endSequence ? undefined : left.get(table.addresses[row]);
      if (symbol && left.delete(symbol.address)) yield [symbol, linesIn(table, symbol)];
    }
  }
  for (const symbol of left.values()) yield [symbol, []];
}
