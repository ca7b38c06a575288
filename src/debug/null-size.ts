import { readConstant } from '../read/wasm/constant.js';
import type { WasmModule } from '../read/wasm/module.js';
import { SECTION } from '../read/wasm/sections.js';

/** `wasm-ld` leaves this much unused, or gives it to the far end of the stack. */
const LINKER_GAP = 1024;
const SEGMENT = { passive: 1, withMemoryIndex: 2 };

/** How many bytes at address 0 hold nothing, so that a read there must have gone through a null pointer. */
export function nullSize(module: WasmModule): number {
  const cursor = module.open(SECTION.data);
  // Without a linker's layout, as in hand-written text, any address may hold data.
  if (!module.custom('.debug_info') && !module.custom('external_debug_info')) return 0;
  const starts = cursor?.vector(() => {
    const kind = cursor.uleb();
    if (kind === SEGMENT.withMemoryIndex) cursor.uleb();
    const start = kind === SEGMENT.passive ? undefined : readConstant(cursor);
    cursor.skip(cursor.uleb());
    if (start?.kind === 'integer') return Number(start.value);
    // A position-independent module may be placed anywhere.
    return start ? 1 : LINKER_GAP;
  });
  return (starts ?? []).reduce((lowest, start) => Math.min(lowest, start), LINKER_GAP);
}
