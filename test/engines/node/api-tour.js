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
