import { findFrameCopies } from '../../../transform/source/frame-set-up.js';
import type { WasmModule } from '../../read/wasm/module.js';

const NAME = '__stack_pointer';

/** The global that points into C's stack. Without names, it is the global from which a function takes its frame. */
export function stackPointerIndex(module: WasmModule): number | undefined {
  const { names, imports, bodies } = module;
  const named = [...names.globals].find(([, name]) => name === NAME)?.[0];
  const imported = imports.find(({ kind, name }) => kind === 'global' && name === NAME)?.index;
  if (named !== undefined || imported !== undefined) return named ?? imported;
  const framed = bodies.find((body) => findFrameCopies(module, body).length > 0);
  return framed && findFrameCopies(module, framed)[0].stackPointer;
}
