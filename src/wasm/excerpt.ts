import { ByteWriter } from '../../writer/bytes.js';
import type { Body, WasmModule } from '../read/wasm/module.js';
import { SECTION } from '../read/wasm/sections.js';
import { functionNames, globalNames, localNames } from '../read/wat/identifiers.js';
import { writeSized } from './edit-module.js';

const PREAMBLE_SIZE = 8;
const EMPTY_BODY = Uint8Array.of(0, 0x0b);
const EMPTY_PASSIVE_SEGMENT = [1, 0];
const NAME_SUBSECTION = { functions: 1, locals: 2, globals: 7 } as const;

const utf8 = new TextEncoder();

function nameMap(names: string[], out: ByteWriter = new ByteWriter()): ByteWriter {
  out.uleb(names.length);
  for (const [index, name] of names.entries()) writeSized(out.uleb(index), utf8.encode(name));
  return out;
}

function nameSection(module: WasmModule, bodies: Body[]): Uint8Array {
  const locals = new ByteWriter().uleb(bodies.length);
  for (const body of bodies) nameMap(localNames(module, body), locals.uleb(body.index));
  const out = writeSized(new ByteWriter(), utf8.encode('name'));
  writeSized(out.u8(NAME_SUBSECTION.functions), nameMap(functionNames(module)).view());
  writeSized(out.u8(NAME_SUBSECTION.locals), locals.view());
  return writeSized(out.u8(NAME_SUBSECTION.globals), nameMap(globalNames(module)).view()).view();
}

function codeSection(module: WasmModule, kept: Set<Body>): Uint8Array {
  const out = new ByteWriter().uleb(module.bodies.length);
  for (const body of module.bodies)
    writeSized(out, kept.has(body) ? module.code.subarray(body.start, body.end) : EMPTY_BODY);
  return out.view();
}

function dataSection(module: WasmModule): Uint8Array {
  const count = module.open(SECTION.data)?.count() ?? 0;
  const out = new ByteWriter().uleb(count);
  for (let i = 0; i < count; i++) out.bytes(EMPTY_PASSIVE_SEGMENT);
  return out.view();
}

/** The module with only these bodies, no data and the debugger's names: a listing costs what it shows. */
export function excerpt(module: WasmModule, bodies: Body[]): Uint8Array {
  const out = new ByteWriter().copy(module.bytes, 0, PREAMBLE_SIZE);
  for (const { id, header, end } of module.sections) {
    if (id === SECTION.code) writeSized(out.u8(id), codeSection(module, new Set(bodies)));
    else if (id === SECTION.data) writeSized(out.u8(id), dataSection(module));
    else if (id !== SECTION.custom) out.copy(module.bytes, header, end);
  }
  return writeSized(out.u8(SECTION.custom), nameSection(module, bodies)).view();
}
