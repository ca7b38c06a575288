import type { Body, WasmModule } from '../read/wasm/module.js';
import { textFunctions } from '../read/wat/functions.js';
import { excerpt } from './excerpt.js';
import { disassemble } from './wabt.js';

/** The text of a module with these bodies alone. Each function's last `end` gets a line, to stop on with the result. */
export async function listBodies(module: WasmModule, bodies: Body[]): Promise<string> {
  const text = await disassemble(excerpt(module, bodies));
  const kept = new Set(bodies);
  const parts: string[] = [];
  let [position, copied] = [0, 0];
  for (const { open, close } of textFunctions(text)) {
    if (kept.has(module.bodies[position++])) parts.push(text.slice(copied, close), '\n  )');
    else parts.push(text.slice(copied, open).trimEnd());
    copied = close + 1;
  }
  parts.push(text.slice(copied).replace(/\n {2}\(data \S+ ""\)/g, ''));
  return parts.join('');
}
