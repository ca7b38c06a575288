import type { ParsedMap } from '../src/map/parsed.js';
import { joined } from '../writer/bytes.js';
import { type ElfImage, type ElfRegion, type ElfSymbol, elfParts } from '../writer/elf.js';

/** Debuggers slow down with thousands of sections, so only the widest gaps split one. */
const MAX_REGIONS = 256;
/** Nothing of anyone else's fits in less. */
const SMALLEST_GAP = 16n;
const DATA_SIZE = 16;

const DT_SYMBOLIC = 16;
/**
 * With this tag, GDB looks a global up in the current frame's file before the others. Otherwise `errno` or `stdout` in
 * the module's code would be the host's.
 */
const SYMBOLIC = { name: '.dynamic', bytes: Uint8Array.from({ length: 32 }, (_, i) => (i === 0 ? DT_SYMBOLIC : 0)) };

const endOf = ({ address, size }: ElfSymbol): bigint => address + BigInt(size);
const ascending = (a: bigint, b: bigint): number => (a < b ? -1 : Number(a > b));

/** Groups neighbours. Other images may lie in the gaps, and a debugger drops a section that overlaps another. */
function cluster(symbols: ElfSymbol[]): ElfSymbol[][] {
  symbols.sort((a, b) => ascending(a.address, b.address));
  const gaps = symbols.map(({ address }, i) => (i > 0 ? address - endOf(symbols[i - 1]) : 0n));
  const wide = gaps.filter((gap) => gap >= SMALLEST_GAP);
  const widestBridged = wide.length > MAX_REGIONS ? wide.sort(ascending)[wide.length - MAX_REGIONS] : SMALLEST_GAP - 1n;
  const groups: ElfSymbol[][] = [];
  symbols.forEach((symbol, i) => {
    if (i === 0 || gaps[i] > widestBridged || !symbol.forwards !== !symbols[i - 1].forwards) groups.push([]);
    groups[groups.length - 1].push(symbol);
  });
  return groups;
}

function regionOver(symbols: ElfSymbol[], name: string, isCode: boolean): ElfRegion {
  const { address } = symbols[0];
  return { name, address, size: endOf(symbols[symbols.length - 1]) - address, isCode, symbols: isCode ? symbols : [] };
}

/** What a `DebugOutput` holds. */
interface Contents {
  symbols: ElfSymbol[];
  sections(): ElfImage['sections'];
}

type Target = Pick<ParsedMap, 'arch' | 'dataAddresses'>;

/** The ELF file for the JIT interface. */
export const buildImage = (map: Target, output: Contents): Uint8Array => joined(imageParts(map, output));

export function imageParts(map: Target, output: Contents): Uint8Array[] {
  // GDB's `step` goes on through code in a section of this name.
  const code = cluster(output.symbols).map((group) => regionOver(group, group[0].forwards ? '.plt' : '.text', true));
  // LLDB reads at an image address only if a section covers it.
  const isFree = (address: bigint): boolean =>
    !code.some((region) => address + BigInt(DATA_SIZE) > region.address && address < region.address + region.size);
  const cells = map.dataAddresses.filter(isFree).map((address) => ({ name: '', address, size: DATA_SIZE }));
  const data = cluster(cells).map((group) => regionOver(group, '.bss', false));
  // The imaginary machine has no host.
  const sections = [...output.sections(), ...(map.arch === 'i386' ? [] : [SYMBOLIC])];
  return elfParts({ arch: map.arch, regions: [...code, ...data], sections });
}
