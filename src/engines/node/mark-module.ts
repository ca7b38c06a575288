import { ByteWriter } from '../../../writer/bytes.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { writeSized } from '../../wasm/edit-module.js';
import type { Demand } from '../shared/demand.js';
import { MarkedBody } from './mark-body.js';
import { FIRST_TAG } from './processor.js';

export interface MarkedCode {
  /** The new code section. */
  bytes: Uint8Array;
  bodies: MarkedBody[];
  /** The high 32 bits of every marker. */
  tag: number;
  notes: string[];
}

/** The limits of the WebAssembly JavaScript interface. */
const MAX_BODY_SIZE = 7_654_321;
const MAX_LOCALS = 50_000;

export function markModule(module: WasmModule, demand: Demand): MarkedCode {
  // A new tag each time, or V8 would hand back the code of an earlier compilation of the same bytes.
  const tag = FIRST_TAG + Math.floor(Math.random() * FIRST_TAG);
  const out = new ByteWriter(2 * module.code.length).uleb(module.bodies.length);
  const notes: string[] = [];
  let constant = tag * 2 ** 32;
  const bodies = module.bodies.map((body) => {
    const isDescribed = demand.boundaries.subarray(body.start, body.end).includes(1);
    let marked = new MarkedBody(module, body, isDescribed ? demand : undefined, constant);
    if (marked.bytes.length > MAX_BODY_SIZE || marked.shadows.locals.length > MAX_LOCALS) {
      notes.push(`${module.functionName(body.index)} is too large for V8 once marked: it has lines only at calls`);
      marked = new MarkedBody(module, body, undefined, constant);
    }
    constant += marked.markers.length;
    writeSized(out, marked.bytes);
    return marked;
  });
  return { bytes: out.view(), bodies, tag, notes };
}
