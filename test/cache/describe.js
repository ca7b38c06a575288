// node --single-threaded describe.js MODULE FORM
// Compiles a module as the Node engine does, and prints what V8 and debuggers got, and how many bodies were marked.
// With one thread, V8 puts the functions in the same order each time.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { compileDebuggable } from '../../dist/src/engines/node/compile.js';
import { configureHost } from '../../dist/src/engines/node/flags.js';
import { dump } from '../../dist/src/index.js';
import { withInterface } from '../../dist/src/jit/interface.js';
import { readBytes, readWord } from '../../dist/src/jit/native.js';
import { DESCRIPTOR, ENTRY } from '../../dist/src/jit/register.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { ConsultedFiles } from '../../dist/src/system/consulted-files.js';

const [modulePath, addresses] = process.argv.slice(2);
const module = new WasmModule(readFileSync(modulePath));
const result = { bodies: module.bodies.length, marked: 0, compilations: 0 };
Math.random = () => 0.5 + result.compilations / 100;
configureHost(module);
const { notes } = compileDebuggable(module, {
  options: { addresses, onProgress: (step) => step === 'marking' && result.marked++ },
  origin: { files: new ConsultedFiles(() => undefined), modulePath },
  manyInstances: false,
  construct(bytes) {
    result.compilations++;
    result.code = createHash('sha256').update(new WasmModule(bytes).code).digest('hex');
    return new WebAssembly.Module(bytes);
  },
});
const newest = withInterface(({ descriptor }) => readWord(descriptor + DESCRIPTOR.first));
const elf = readBytes(readWord(newest + ENTRY.image), readWord(newest + ENTRY.imageSize));
// What is left of host addresses is that of the instance's cell, and of the memory's record.
const text = JSON.stringify(dump(elf, { stable: true }), undefined, 1).replace(
  /0x7[0-9a-f]{11}\b|0x\w+(?=, DW_OP_const 0xfffe0)/g,
  'CELL',
);
console.log(JSON.stringify({ ...result, notes, text }));
