// A JIT whose every function is `nop; mov eax, edi; ret`, with each instance's data in a memory of its own.
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { getHeapSpaceStatistics } from 'node:v8';
import { isMainThread, Worker } from 'node:worker_threads';
import { withInterface } from '../../dist/src/jit/interface.js';
import { allocate, allocateCode, callAt, readBytes, readWord, writeBytes } from '../../dist/src/jit/native.js';
import { JitSession } from '../../dist/src/jit.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { codeBlocks } from '../support/docs.js';

const CODE = Buffer.of(0x90, 0x89, 0xf8, 0xc3);
const [scenario, path, rivalPath] = process.argv.slice(2);

class Jit {
  constructor(file = path) {
    this.bytes = readFileSync(file);
    this.module = new WasmModule(this.bytes);
  }

  /** The memory of a new instance, after a real call of `bump`. */
  instantiate(amount = 0) {
    const { memory, bump } = new WebAssembly.Instance(new WebAssembly.Module(this.bytes)).exports;
    bump?.(amount);
    const base = allocate(memory.buffer.byteLength);
    writeBytes(base, new Uint8Array(memory.buffer));
    return base;
  }

  open(base = { constant: this.instantiate() }, options = {}) {
    return new JitSession(this.bytes, { version: 1, arch: 'x86_64', memories: [{ base }] }, options);
  }

  compile(name, address = allocateCode(CODE), values = []) {
    const { module } = this;
    const body = module.bodies.find(({ index }) => module.functionName(index) === name);
    const offsets = [
      [0, body.start],
      [1, module.locals(body).firstInstruction],
    ];
    const frame = [{ from: 0, cfa: { register: 'rsp', offset: 8 } }];
    const amount = { local: 0, at: { register: 'rdi' } };
    return { index: body.index, address, size: CODE.length, offsets, frame, values: [amount, ...values] };
  }
}

function imageCount() {
  return withInterface(({ descriptor }) => {
    let count = 0;
    for (let entry = readWord(descriptor + 16); entry; entry = readWord(entry)) count++;
    return count;
  });
}

/** Adds a function to a session, and gives a way to call it. */
function added(session, code) {
  session.add([code]);
  return (...args) => callAt(code.address, ...args);
}

const jit = new Jit();
/** Stops a debugger in a host frame. */
const stopInHost = () => process.kill(process.pid, 'SIGTRAP');

const SCENARIOS = {
  tiers() {
    const session = jit.open();
    const [baseline, optimized, other] = ['bump', 'bump', 'other'].map((name) => jit.compile(name));
    const isClean = ({ address }) => readBytes(address, CODE.length).equals(CODE);
    session.add([baseline, other]);
    stopInHost();
    callAt(baseline.address, 1);
    session.replace([optimized]);
    const clean = [isClean(baseline)];
    callAt(optimized.address, 2);
    callAt(other.address, 3);
    session.add([baseline]);
    callAt(baseline.address, 4);
    session.remove([optimized.address, baseline.address]);
    clean.push(isClean(optimized), isClean(baseline));
    session.replace([other]);
    added(session, jit.compile('bump'))(5);
    session[Symbol.dispose]();
    clean.push(isClean(other));
    console.log(JSON.stringify({ clean, images: imageCount() }));
  },
  async manual() {
    const [baseline, optimized] = [jit.compile('bump'), jit.compile('bump')];
    const run = ({ address }) => callAt(address, address === baseline.address ? 1 : 2);
    Object.assign(globalThis, { moduleBytes: jit.bytes, memory: jit.instantiate(), baseline, optimized, run });
    const example = codeBlocks('docs/jit.md', 'js')[0].replace('redwarf/jit', import.meta.resolve('redwarf/jit'));
    await import(`data:text/javascript,${encodeURIComponent(example)}`);
    console.log(JSON.stringify({ images: imageCount() }));
  },
  profiled() {
    const session = jit.open(undefined, { perf: 'map' });
    const copies = [jit.compile('bump'), jit.compile('bump')];
    for (const copy of copies) session.replace([copy]);
    const path = `/tmp/perf-${process.pid}.map`;
    console.log(JSON.stringify({ addresses: copies.map(({ address }) => address), text: readFileSync(path, 'utf8') }));
    rmSync(path);
  },
  reuse() {
    const session = jit.open();
    const area = allocateCode(Buffer.concat([CODE, CODE]));
    session.add([{ ...jit.compile('bump', area), size: 8 }]);
    added(session, jit.compile('other', area + 4));
    console.log(JSON.stringify({ images: imageCount() }));
  },
  batch() {
    const session = jit.open();
    const area = allocateCode(Buffer.concat(Array(200).fill(CODE)));
    const copies = Array.from({ length: 200 }, (_, i) => jit.compile('bump', area + 4 * i));
    session.add(copies);
    // The session has its own copy.
    for (const copy of copies) copy.offsets = [];
    session.remove([area + 4 * 70]);
    for (const i of [69, 70, 71, 199]) callAt(area + 4 * i, i);
  },
  sharedCode() {
    const session = jit.open('context');
    const memories = [jit.instantiate(1), jit.instantiate(2)];
    const context = [{ context: true, at: { register: 'rsi' } }];
    const [bump, crowd] = ['bump', 'crowd'].map((name) => added(session, jit.compile(name, undefined, context)));
    bump(1, memories[0]);
    bump(2, memories[1]);
    crowd(3, memories[1]);
    stopInHost();
  },
  ownCode() {
    const first = added(jit.open({ constant: jit.instantiate(1) }), jit.compile('bump'));
    const session = jit.open({ constant: jit.instantiate(2) });
    const second = added(session, jit.compile('bump'));
    first(1);
    second(2);
    stopInHost();
    session.close();
    stopInHost();
  },
  sharedMemory() {
    const base = { constant: jit.instantiate(1) };
    const [first, second] = [jit.open(base), jit.open(base)].map((session) => added(session, jit.compile('bump')));
    first(1);
    second(2);
  },
  late() {
    const session = jit.open();
    const [discarded, kept] = [jit.compile('bump'), jit.compile('bump')];
    session.add([discarded]);
    session.replace([kept]);
    setInterval(() => callAt(kept.address, 7), 10);
    console.log('ready');
  },
  modules() {
    const other = new Jit(rivalPath);
    const bump = added(jit.open(), jit.compile('bump'));
    const rival = added(other.open(), other.compile('rival'));
    bump(1);
    rival(2);
    stopInHost();
  },
  async threads() {
    const amount = isMainThread ? 1 : 2;
    const session = jit.open({ constant: jit.instantiate(amount) }, isMainThread ? { shared: true } : {});
    const bump = added(session, jit.compile('bump'));
    if (isMainThread) await once(new Worker(new URL(import.meta.url), { argv: process.argv.slice(2) }), 'exit');
    bump(amount);
  },
  rounds() {
    const session = jit.open();
    let address = 0x10000;
    const rounds = (count) => {
      for (let round = 0; round < count; round++) {
        address += 16;
        session.add([jit.compile('bump', address)]);
        session.remove([address]);
      }
      globalThis.gc();
      globalThis.gc();
      // V8 goes on compiling our own code for a long time.
      const spaces = getHeapSpaceStatistics().filter(({ space_name }) => !space_name.startsWith('code'));
      return spaces.reduce((sum, { space_used_size }) => sum + space_used_size, process.memoryUsage().arrayBuffers);
    };
    const before = rounds(5000);
    console.log(JSON.stringify({ growth: rounds(10_000) - before, images: imageCount() }));
  },
  refused() {
    const session = jit.open();
    const code = jit.compile('bump');
    session.add([code]);
    try {
      session.replace([{ ...code, size: -1 }]);
    } catch (error) {
      console.log(JSON.stringify({ message: error.message, images: imageCount() }));
    }
  },
};

await SCENARIOS[scenario]();
