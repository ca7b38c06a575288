import { dataSegments } from '../read/wasm/data.js';
import type { WasmModule } from '../read/wasm/module.js';

/** `wasm-ld` leaves this much unused, or gives it to the far end of the stack. */
export const LINKER_GAP = 1024;

/** How many bytes at address 0 hold nothing, so that a read there must have gone through a null pointer. */
export function nullSize(module: WasmModule): number {
  // Without a linker's layout, as in hand-written text, any address may hold data.
  if (!module.custom('.debug_info') && !module.custom('external_debug_info')) return 0;
  const starts = dataSegments(module).map(({ address: start }) => {
    if (start?.kind === 'integer') return Number(start.value);
    // A position-independent module may be placed anywhere.
    return start ? 1 : LINKER_GAP;
  });
  return starts.reduce((lowest, start) => Math.min(lowest, start), LINKER_GAP);
}
