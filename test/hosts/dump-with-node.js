// Writes the core dump of a program that traps, as Wasmtime's command would. That takes too long to build for the
// default tests; `wasmtime.check.ts` has the same cases on it.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { WASI } from 'node:wasi';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { SECTION } from '../../dist/src/read/wasm/sections.js';
import { editModule, writeSized } from '../../dist/src/wasm/edit-module.js';
import { ByteWriter } from '../../dist/writer/bytes.js';
import { tempFolder } from '../support/index.js';

const named = (name, out = new ByteWriter()) => writeSized(out, Buffer.from(name));

function vector(out, items, write) {
  out.uleb(items.length);
  items.forEach(write);
  return out;
}

function withGlobalsExported(module) {
  const old = module.open(SECTION.export);
  const out = new ByteWriter().uleb(old.uleb() + module.globals.length).copy(old.bytes, old.pos, old.end);
  for (const index of module.globals.keys()) named(`global ${index}`, out).u8(3).uleb(index);
  return new WasmModule(editModule(module, new Map([[SECTION.export, out.view()]])));
}

export function dumpWithNode(path, argument) {
  const module = withGlobalsExported(new WasmModule(readFileSync(path)));
  const wasi = new WASI({ version: 'preview1', args: ['program', argument] });
  const instance = new WebAssembly.Instance(new WebAssembly.Module(module.bytes), wasi.getImportObject());
  let frames;
  try {
    wasi.start(instance);
  } catch ({ stack }) {
    frames = [...stack.matchAll(/wasm-function\[(\d+)\]:(0x\w+)/g)].map((match) => match.slice(1).map(Number));
  }
  const memory = new Uint8Array(instance.exports.memory.buffer);
  const [globals, owner, thread] = [new ByteWriter(), named('coreinstances'), named('corestack').u8(0)];
  vector(globals, module.globals, ({ type }, index) => {
    const [code, constant] = type === 'i32' ? [0x7f, 0x41] : [0x7e, 0x42];
    globals
      .bytes([code, 0, constant])
      .bigSleb(BigInt(instance.exports[`global ${index}`].value))
      .u8(0x0b);
  });
  vector(owner.bytes([1, 0, 0, 1, 0]), module.globals, (_, index) => owner.uleb(index));
  vector(named('main', thread), frames, ([index, offset]) => {
    thread
      .bytes([0, 0])
      .uleb(index)
      .uleb(offset - module.codeStart - module.body(index).start)
      .bytes([0, 0]);
  });
  const sections = [
    [SECTION.custom, named('program', named('core').u8(0))],
    [SECTION.memory, new ByteWriter().bytes([1, 0]).uleb(memory.length >> 16)],
    [SECTION.global, globals],
    [SECTION.data, writeSized(new ByteWriter().bytes([1, 0, 0x41, 0, 0x0b]), memory)],
    [SECTION.custom, owner],
    [SECTION.custom, thread],
  ];
  const dump = new ByteWriter().copy(module.bytes, 0, 8);
  for (const [id, contents] of sections) writeSized(dump.u8(id), contents.view());
  const target = join(tempFolder(), 'core');
  writeFileSync(target, dump.view());
  return target;
}
