// Goes through the WebAssembly API as applications do, and prints all that it sees.
import { readFileSync } from 'node:fs';

const [bytes, trapsAtStart] = process.argv.slice(2).map((path) => readFileSync(path));
const imports = { host: { pause() {} } };
const broken = Buffer.concat([bytes.subarray(0, 40), Buffer.from([0xff])]);
const response = (body, type = 'application/wasm') => new Response(body, { headers: { 'content-type': type } });
const bump = (instance, step) => instance.exports.bump(step);
const { Module, Instance, compile, instantiate, compileStreaming, instantiateStreaming } = WebAssembly;
class Custom extends Module {}

const STEPS = {
  constructors: () => bump(new Instance(new Module(bytes), imports), 1),
  compile: async () => bump(await instantiate(await compile(bytes), imports), 2),
  instantiate: async () => bump((await instantiate(new Uint8Array(bytes).buffer, imports)).instance, 3),
  compileStreaming: async () => bump(new Instance(await compileStreaming(response(bytes)), imports), 4),
  instantiateStreaming: async () =>
    bump((await instantiateStreaming(Promise.resolve(response(bytes)), imports)).instance, 5),
  shape: async () => Object.keys(await instantiate(bytes, imports)).sort(),
  exports: () => [Module.exports(new Module(bytes)), Module.imports(new Module(bytes))],
  sections: () => Module.customSections(new Module(bytes), '.debug_info')[0].byteLength,
  identity: () => [
    new Module(bytes).constructor === Module,
    new Custom(bytes) instanceof Custom,
    Module.name,
    compile.length,
  ],
  globals: () => [
    Object.keys(WebAssembly),
    Object.getOwnPropertyNames(globalThis).filter((name) => /redwarf/.test(name)),
  ],
  trap: () => new Instance(new Module(bytes), imports).exports.divide(0),
  overflow: () => new Instance(new Module(bytes), imports).exports.recurse(),
  withoutNew: () => Module(bytes),
  notBytes: () => compile('text'),
  brokenSync: () => new Module(broken),
  brokenAsync: () => instantiate(broken),
  brokenStream: () => compileStreaming(response(broken)),
  wrongType: () => instantiateStreaming(response(bytes, 'text/plain'), imports),
  moduleAsStream: () => compileStreaming(new Module(bytes)),
  moduleAsInstanceStream: () => instantiateStreaming(new Module(bytes), imports),
  bytesAsStream: () => compileStreaming(bytes),
  rejectedStream: () => compileStreaming(Promise.reject(new Error('offline'))),
  notFound: () => compileStreaming(new Response(bytes, { status: 404, headers: response().headers })),
  failingStream: () => compileStreaming(response(new ReadableStream({ pull: (body) => body.error(new Error('cut')) }))),
  lookalike: () => compileStreaming({ ok: true, headers: response().headers, clone: () => response(bytes) }),
  async usedBody() {
    const used = response(bytes);
    await compileStreaming(used);
    console.log(used.bodyUsed);
    return compileStreaming(used);
  },
  lockedBody() {
    const locked = response(bytes);
    locked.body.getReader();
    return compileStreaming(locked);
  },
  noImportsStream: () => instantiateStreaming(response(bytes), { host: {} }),
  badImports: () => instantiate(bytes, 1),
  badImportsStream: () => instantiateStreaming(response(bytes), 1),
  ownHints: () =>
    ['compilationHints', 'metadata.code.compilation_priority'].map((name) => {
      const misplaced = Buffer.from([0, name.length + 2, name.length, ...Buffer.from(name), 9]);
      return Module.exports(new Module(Buffer.concat([bytes, misplaced]))).length;
    }),
  noArguments: () => new Module(),
  noFunctions: () => Module.exports(new Module(bytes.subarray(0, 8))),
  empty: () => compile(new Uint8Array()),
  dataView: async () => Module.exports(await compile(new DataView(new Uint8Array(bytes).buffer))),
  async settlesInALaterTask() {
    let settled = 0;
    const both = [compile(bytes), instantiate(bytes, imports)].map((promise) => promise.then(() => settled++));
    for (let tick = 0; tick < 20; tick++) await undefined;
    const early = settled;
    await Promise.all(both);
    return early;
  },
  stackFormatter() {
    const { prepareStackTrace } = Error;
    let calls = 0;
    Error.prepareStackTrace = () => calls++;
    new Module(bytes);
    const seen = [calls, Error.stackTraceLimit, new Error().stack];
    Error.prepareStackTrace = prepareStackTrace;
    return seen;
  },
  noImports: () => instantiate(bytes, {}),
  noImportsSync: () => new Instance(new Module(bytes)),
  startRunsOnce() {
    let starts = 0;
    try {
      return new Instance(new Module(trapsAtStart), { host: { count: () => starts++ } });
    } catch ({ message }) {
      return [starts, message];
    }
  },
};

for (const [name, step] of Object.entries(STEPS)) {
  try {
    console.log(name, JSON.stringify(await step()));
  } catch (error) {
    console.log(name, 'threw', error.name, error.message);
  }
}
