import { createHash } from 'node:crypto';
import type { WasmModule } from '../../read/wasm/module.js';

export function codeHash({ code }: WasmModule): string {
  return createHash('sha256').update(code).digest('hex');
}
