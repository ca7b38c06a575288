// Runs a module and replays it one instruction at a time. The module logs the top of its operand stack before each
// instruction, and that gives every local, global and stack slot.

import { Cursor } from '../../../dist/src/read/cursor.js';
import { OP } from '../../../dist/src/read/wasm/instructions.js';
import { OperandStack } from '../../../dist/src/read/wasm/operand-stack.js';
import { SECTION } from '../../../dist/src/read/wasm/sections.js';
import { editModule, writeSized } from '../../../dist/src/wasm/edit-module.js';
import { ByteWriter } from '../../../dist/writer/bytes.js';

/** The log lies in linear memory, above what the programs use. Its first word holds its length. */
const LOG = 64 << 20;
const PAGES = 2048;
/** A site's number, then a value. */
const RECORD_SIZE = 24;
const MAX_RECORDS = 200_000;
const I32_LOAD = 0x28;
const TYPES = {
  i32: { code: 0x7f, store: [0x36] },
  i64: { code: 0x7e, store: [0x37] },
  f32: { code: 0x7d, store: [0x38] },
  f64: { code: 0x7c, store: [0x39] },
  v128: { code: 0x7b, store: [0xfd, 0x0b] },
};

const isCall = (opcode) => opcode === OP.call || opcode === OP.callIndirect;
const isStore = (opcode) => opcode >= 0x36 && opcode <= 0x3e;

function loggingBody(module, body, sites) {
  const stack = new OperandStack(module, body);
  const { instruction } = stack;
  const scratch = (type) => instruction.locals.length + Object.keys(TYPES).indexOf(type);
  const declared = new Cursor(module.code, 'locals', body.start, instruction.nextOffset);
  const out = new ByteWriter().uleb(declared.uleb() + Object.keys(TYPES).length);
  out.copy(module.code, declared.pos, declared.end);
  for (const { code } of Object.values(TYPES)) out.u8(1).u8(code);

  const length = () => out.bytes([OP.i32Const, 0, I32_LOAD, 0]).uleb(LOG);
  const store = (type, offset) => out.bytes([...TYPES[type].store, 0]).uleb(LOG + offset);
  function log(site, type, local) {
    out.bytes([OP.i32Const, 0]);
    length().bytes([OP.i32Const, RECORD_SIZE, OP.i32Add]);
    store('i32', 0);
    length().u8(OP.i32Const);
    out.sleb(sites.push({ body, ...site }) - 1);
    store('i32', 0);
    if (!type) return;
    length().u8(OP.localGet).uleb(local);
    store(type, 8);
  }

  log({ isEntry: true });
  for (const [parameter, type] of module.signature(body.index).params.entries()) log({ parameter }, type, parameter);
  for (let followsCall = false; stack.next(); followsCall = isCall(instruction.opcode)) {
    const { offset, nextOffset, opcode, immediate } = instruction;
    const { depth, reachable, base, types } = stack;
    const type = reachable && depth > base ? types[depth - 1] : undefined;
    if (type) out.u8(OP.localTee).uleb(scratch(type));
    if (reachable) log({ offset, nextOffset, opcode, immediate, depth, type, followsCall }, type, scratch(type));
    out.copy(module.code, offset, nextOffset);
  }
  return out.view();
}

const EXIT = Symbol('exit');

function exit() {
  throw EXIT;
}

function runLogging(module, sites) {
  const code = new ByteWriter().uleb(module.bodies.length);
  for (const body of module.bodies) writeSized(code, loggingBody(module, body, sites));
  const compiled = new WebAssembly.Module(editModule(module, new Map([[SECTION.code, code.view()]])));
  const system = new Proxy({ fd_write: discard, proc_exit: exit }, { get: (calls, name) => calls[name] ?? (() => 0) });
  const { memory, _start } = new WebAssembly.Instance(compiled, { wasi_snapshot_preview1: system }).exports;
  function discard(_, buffers, count, written) {
    const words = new Uint32Array(memory.buffer);
    const pairs = words.subarray(buffers / 4, buffers / 4 + 2 * count);
    words[written / 4] = pairs.reduce((sum, word, index) => sum + word * (index % 2), 0);
    return 0;
  }
  memory.grow(PAGES - memory.grow(0));
  try {
    _start();
  } catch (error) {
    if (error !== EXIT) throw error;
  }
  return new DataView(memory.buffer, LOG);
}

/**
 * Runs the module. `bodies` are those that ran. `replay(visit)` shows the innermost frame before each instruction: its
 * `site`, `locals`, `stack` and `globals`. Its `moment` counts calls and stores, which wasm-opt keeps in order.
 */
export function trace(module) {
  const sites = [];
  const log = runLogging(module, sites);
  const count = Math.min(log.getUint32(0, true) / RECORD_SIZE, MAX_RECORDS);
  const steps = Array.from({ length: count }, (_, step) => sites[log.getUint32((step + 1) * RECORD_SIZE, true)]);
  const valueAt = (step) => log.getBigUint64((step + 1) * RECORD_SIZE + 8, true);
  return { bodies: new Set(steps.map(({ body }) => body)), replay: (visit) => replay(steps, valueAt, visit) };
}

function replay(steps, valueAt, visit) {
  const frames = [];
  const globals = [];
  let moment = 0;
  for (const [step, site] of steps.entries()) {
    if (site.isEntry) frames.push({ locals: [], stack: [], globals, site, moment });
    while (site.followsCall && frames.at(-1).site.nextOffset !== site.offset) frames.pop();
    const frame = frames.at(-1);
    const value = valueAt(step);
    if (site.parameter !== undefined) frame.locals[site.parameter] = value;
    if (site.offset === undefined) continue;
    if (site.followsCall) moment++;
    if (site.type) frame.stack[site.depth - 1] = value;
    if (frame.site.opcode === OP.globalGet) globals[frame.site.immediate] = value;
    frame.site = site;
    frame.moment = moment;
    visit(frame);
    if (site.opcode === OP.localSet || site.opcode === OP.localTee) frame.locals[site.immediate] = value;
    else if (site.opcode === OP.globalSet) globals[site.immediate] = value;
    else if (isCall(site.opcode) || isStore(site.opcode)) moment++;
  }
}
