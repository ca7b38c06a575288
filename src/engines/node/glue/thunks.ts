// A module of thunks: Wasm functions that pass their arguments on to an import, and so give it a name and an address.
import { ByteWriter } from '../../../../writer/bytes.js';
import { SECTION } from '../../../read/wasm/sections.js';
import type { FunctionType } from '../../../read/wasm/types.js';
import { writeSized } from '../../../wasm/edit-module.js';

export interface Thunk extends Pick<FunctionType, 'params' | 'results'> {
  /** What debuggers call it. */
  name: string;
  /**
   * It calls `FORWARDING` first: with its own first argument, which is an index in the function table, or with what the
   * last import makes of that (see `linked-callees.ts`), or with 0 if its own name tells the callee.
   */
  forwards?: 'index' | 'linked index' | 'name';
}

/** An empty function. The debuggers' scripts break on it during a `step`: see `debugger/redwarf_glue.py`. */
const FORWARDING = '__redwarf_forwarding';
/** A function that traps, and so stops a debugger. */
export const ABORTED = '__redwarf_aborted';

export const TYPE_CODES: Record<string, number> = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c };
const OP = { unreachable: 0x00, end: 0x0b, call: 0x10, localGet: 0x20, i64Const: 0x42, wrap: 0xa7, extend: 0xad };
const PREAMBLE = Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0);
const [FUNCTION_TYPE, FUNCTION_KIND, FUNCTION_NAMES] = [0x60, 0, 1];

const text = (out: ByteWriter, value: string): ByteWriter => writeSized(out, Buffer.from(value));

function vector<T>(items: T[], write: (out: ByteWriter, item: T, index: number) => unknown): Uint8Array {
  const out = new ByteWriter().uleb(items.length);
  for (const [index, item] of items.entries()) write(out, item, index);
  return out.view();
}

function body({ params, forwards }: Thunk, imported: number, namer: number, forwarding: number): Uint8Array {
  const out = new ByteWriter().uleb(0);
  if (forwards) {
    out.u8(forwards === 'name' ? OP.i64Const : OP.localGet).u8(0);
    if (forwards !== 'name' && params[0] === 'i64') out.u8(OP.wrap);
    if (forwards === 'index') out.u8(OP.extend);
    if (forwards === 'linked index') out.u8(OP.call).uleb(namer);
    out.u8(OP.call).uleb(forwarding);
  }
  for (const local of params.keys()) out.u8(OP.localGet).uleb(local);
  return out.u8(OP.call).uleb(imported).u8(OP.end).view();
}

/** Thunk number N imports `host.N`, and the namer of callees comes last. Each function is exported under its name. */
export function thunkModule(thunks: Thunk[]): Uint8Array {
  const imported = [...thunks, { params: ['i32'], results: ['i64'] }];
  const count = imported.length;
  const own: Thunk[] = [
    { name: FORWARDING, params: ['i64'], results: [] },
    { name: ABORTED, params: [], results: [] },
  ];
  const functions = [...thunks, ...own];
  const bodies = thunks.map((thunk, index) => body(thunk, index, thunks.length, count + thunks.length));
  bodies.push(Uint8Array.of(0, OP.end), Uint8Array.of(0, OP.unreachable, OP.end));
  const types = (list: string[]): Uint8Array => vector(list, (out, type) => out.u8(TYPE_CODES[type]));
  const names = vector(functions, (out, { name }, index) => text(out.uleb(count + index), name));
  const sections: [number, Uint8Array][] = [
    [
      SECTION.type,
      vector([...imported, ...functions], (out, type) =>
        out.u8(FUNCTION_TYPE).bytes(types(type.params)).bytes(types(type.results)),
      ),
    ],
    [
      SECTION.import,
      vector(imported, (out, _, index) => text(text(out, 'host'), `${index}`).u8(FUNCTION_KIND).uleb(index)),
    ],
    [SECTION.function, vector(functions, (out, _, index) => out.uleb(count + index))],
    [
      SECTION.export,
      vector(functions, (out, { name }, index) =>
        text(out, name)
          .u8(FUNCTION_KIND)
          .uleb(count + index),
      ),
    ],
    [SECTION.code, vector(bodies, writeSized)],
    [SECTION.custom, writeSized(text(new ByteWriter(), 'name').u8(FUNCTION_NAMES), names).view()],
  ];
  const out = new ByteWriter().bytes(PREAMBLE);
  for (const [id, contents] of sections) writeSized(out.u8(id), contents);
  return out.view();
}
