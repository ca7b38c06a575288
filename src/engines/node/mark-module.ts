import { ByteWriter } from '../../../writer/bytes.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import type { Demand } from '../shared/demand.js';
import { MarkedBody } from './marked-body.js';
import { FIRST_TAG, MARKER_TAG } from './processor.js';

export type MarkedFunction = Pick<MarkedBody, 'bytes' | 'entryMarker' | 'returnsFloatAsC'>;

/** The new code section, and columns by the position of each body. */
export interface MarkedCode {
  bytes: Uint8Array;
  starts: Int32Array;
  ends: Int32Array;
  entryMarkers: Int32Array;
  returnsFloatAsC: Uint8Array;
}

export interface MarkedModule {
  code: MarkedCode;
  /** The bodies that were not marked before. */
  fresh: Map<Body, MarkedBody>;
  notes: string[];
}

/** The limits of the WebAssembly JavaScript interface. */
const MAX_BODY_SIZE = 7_654_321;
const MAX_LOCALS = 50_000;

export function functionIn(code: MarkedCode, position: number): MarkedFunction {
  const bytes = code.bytes.subarray(code.starts[position], code.ends[position]);
  return { bytes, entryMarker: code.entryMarkers[position], returnsFloatAsC: code.returnsFloatAsC[position] > 0 };
}

export const returnsFloatsAsC = (code: MarkedCode): boolean => !code.returnsFloatAsC.includes(0);

/** Marks each body but those that are `known`. */
export function markModule(
  module: WasmModule,
  demand: Demand,
  known: Map<Body, MarkedFunction>,
  onProgress?: (step: string, fraction: number) => void,
): MarkedModule {
  const count = module.bodies.length;
  const out = new ByteWriter(3 * module.code.length).uleb(count);
  const [starts, ends, entryMarkers] = [0, 1, 2].map(() => new Int32Array(count));
  const returnsFloatAsC = new Uint8Array(count);
  const fresh = new Map<Body, MarkedBody>();
  const notes: string[] = [];
  const room = { head: new ByteWriter(), instructions: new ByteWriter() };
  const mark = (body: Body): MarkedBody => {
    onProgress?.('marking', body.start / module.code.length);
    const isDescribed = demand.boundaries.subarray(body.start, body.end).includes(1);
    let marked = new MarkedBody(module, body, isDescribed ? demand : undefined, room);
    if (marked.bytes.length > MAX_BODY_SIZE || marked.locals.length > MAX_LOCALS) {
      notes.push(`${module.functionName(body.index)} is too large for V8 once marked: it has lines only at calls`);
      marked = new MarkedBody(module, body, undefined, room);
    }
    fresh.set(body, marked);
    return marked;
  };
  for (const [position, body] of module.bodies.entries()) {
    const marked = known.get(body) ?? mark(body);
    starts[position] = out.uleb(marked.bytes.length).length;
    ends[position] = out.bytes(marked.bytes).length;
    entryMarkers[position] = marked.entryMarker;
    returnsFloatAsC[position] = Number(marked.returnsFloatAsC);
  }
  return { code: { bytes: out.view(), starts, ends, entryMarkers, returnsFloatAsC }, fresh, notes };
}

/**
 * Makes each body's first marker its position, under a tag that is new each time. That tells this copy's code from any
 * other, and V8 cannot hand back the code of an earlier compilation of the same bytes.
 */
export function tagEntries({ bytes, starts, entryMarkers }: MarkedCode): number {
  const tag = FIRST_TAG + Math.floor(Math.random() * (MARKER_TAG - FIRST_TAG));
  const constant = new ByteWriter();
  for (let position = 0; position < starts.length; position++) {
    constant.length = 0;
    bytes.set(constant.sleb(tag * 2 ** 32 + position).view(), starts[position] + entryMarkers[position]);
  }
  return tag;
}
