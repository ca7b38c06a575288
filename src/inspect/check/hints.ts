import { NO_INSTRUCTION } from '../../map/packed.js';
import type { ParsedMap } from '../../map/parsed.js';
import { hex } from '../../read/errors.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import type { InstructionStarts } from '../instruction-starts.js';

/** A way to misread the format: how its function indices and offsets become right, and what to tell its author. */
interface Reading {
  indexShift?: number;
  origin(body: Body): number;
  hint: string;
}

/** The share of pairs that a reading has to explain. Inlined code keeps it below all of them. */
const CONVINCING = 0.75;

function misreadings(module: WasmModule): Reading[] {
  const subtract = (start: number): string =>
    `subtract ${start} (${hex(start)}), where the code section's payload starts`;
  const inModule = module.codeStart - module.fileOffset;
  const imports = module.importCounts.function;
  const offsets: Reading[] = [
    { origin: () => -module.codeStart, hint: `the offsets look like file offsets: ${subtract(module.codeStart)}` },
    { origin: () => -inModule, hint: `the offsets look like offsets in the core module: ${subtract(inModule)}` },
    {
      origin: (body) => body.start,
      hint: "the offsets seem to count from each function's body: count from the start of the code section's payload",
    },
  ];
  const hint = `the function indices seem to leave out the imports: add ${imports}`;
  const both = offsets.map((reading) => ({ ...reading, indexShift: imports, hint: `${reading.hint}; and ${hint}` }));
  return [...offsets, { indexShift: imports, origin: () => 0, hint }, ...both];
}

/** Says so where the map would fit the module better if its numbers counted from somewhere else. */
export function originHints(map: ParsedMap, module: WasmModule, starts: InstructionStarts): string[] {
  const shareThatFits = ({ indexShift = 0, origin }: Omit<Reading, 'hint'>): number => {
    let [fitting, total] = [0, 0];
    for (const { index, offsets } of map.functions) {
      const body = module.body(index + indexShift);
      const shift = body ? origin(body) : 0;
      for (const offset of offsets.wasm) {
        if (offset === NO_INSTRUCTION) continue;
        const moved = offset + shift;
        total++;
        if (body && moved >= body.start && moved < body.end && starts.has(moved)) fitting++;
      }
    }
    return total === 0 ? 1 : fitting / total;
  };
  const asGiven = shareThatFits({ origin: () => 0 });
  if (asGiven === 1) return [];
  const scored = misreadings(module).map((reading) => ({ hint: reading.hint, share: shareThatFits(reading) }));
  const [best] = scored.sort((a, b) => b.share - a.share);
  return best.share >= CONVINCING && best.share > asGiven ? [best.hint] : [];
}
