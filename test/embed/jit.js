// A JIT whose every function is `mov eax, edi; ret`, with the module's data in a memory of its own.
import { readFileSync } from 'node:fs';
import { withInterface } from '../../dist/src/jit/interface.js';
import { allocate, allocateCode, callAt, readWord, writeBytes } from '../../dist/src/jit/native.js';
import { JitSession } from '../../dist/src/jit.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';

const [scenario, path] = process.argv.slice(2);
const bytes = readFileSync(path);
const module = new WasmModule(bytes);
const { memory } = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
const base = allocate(memory.buffer.byteLength);
writeBytes(base, new Uint8Array(memory.buffer));
const session = new JitSession(bytes, { version: 1, arch: 'x86_64', memories: [{ base: { constant: base } }] });

function compile(name, address = allocateCode(Uint8Array.of(0x90, 0x89, 0xf8, 0xc3))) {
  const body = module.bodies.find(({ index }) => module.functionName(index) === name);
  const offsets = [
    [0, body.start],
    [1, module.locals(body).firstInstruction],
  ];
  const frame = [{ from: 0, cfa: { register: 'rsp', offset: 8 } }];
  return { index: body.index, address, size: 4, offsets, frame, values: [{ local: 0, at: { register: 'rdi' } }] };
}

function imageCount() {
  return withInterface(({ descriptor }) => {
    let count = 0;
    for (let entry = readWord(descriptor + 16); entry; entry = readWord(entry)) count++;
    return count;
  });
}

const SCENARIOS = {
  tiers() {
    const [baseline, optimized, other] = [compile('bump'), compile('bump'), compile('other')];
    session.add([baseline, other]);
    callAt(baseline.address, 1);
    session.replace([optimized]);
    callAt(baseline.address, 2);
    callAt(optimized.address, 3);
    callAt(other.address, 4);
    session.add([baseline]);
    callAt(baseline.address, 5);
    session.remove([optimized.address]);
    callAt(optimized.address, 6);
    session[Symbol.dispose]();
    callAt(baseline.address, 7);
    console.log(`images left: ${imageCount()}`);
  },
  rounds() {
    const rounds = (count) => {
      for (let round = 0; round < count; round++) {
        const code = compile('bump', 0x10000 + 16 * round);
        session.add([code]);
        session.remove([code.address]);
      }
      globalThis.gc();
      globalThis.gc();
      const { heapUsed, arrayBuffers } = process.memoryUsage();
      return heapUsed + arrayBuffers;
    };
    const before = rounds(2000);
    console.log(JSON.stringify({ growth: rounds(10_000) - before, images: imageCount() }));
  },
  refused() {
    const code = compile('bump');
    session.add([code]);
    try {
      session.replace([{ ...code, size: -1 }]);
    } catch (error) {
      console.log(JSON.stringify({ message: error.message, images: imageCount() }));
    }
  },
};

SCENARIOS[scenario]();
