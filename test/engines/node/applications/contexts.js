// Compiles in vm contexts, which have a WebAssembly object of their own. Nothing else keeps the process alive.
import { readFileSync } from 'node:fs';
import { runInNewContext } from 'node:vm';

const [large, small] = process.argv.slice(2).map((path) => readFileSync(path));
const alone = await runInNewContext('WebAssembly.compile(large)', { large });
console.log(WebAssembly.Module.exports(alone).length);

const module = new WebAssembly.Module(small);
try {
  runInNewContext('new WebAssembly.Instance(module).exports.divide()', { module });
} catch (error) {
  console.log(error.message, error instanceof WebAssembly.RuntimeError);
}

// Promises and results belong to the context, and one that may not compile still may not.
const ownKinds = `const promise = WebAssembly.instantiate(small);
  promise.then((result) => [promise instanceof Promise, result instanceof Object, result.module instanceof WebAssembly.Module].join())`;
console.log(await runInNewContext(ownKinds, { small }));
try {
  runInNewContext('new WebAssembly.Module(small)', { small }, { contextCodeGeneration: { wasm: false } });
} catch (error) {
  console.log(error.message);
}
console.log(new WebAssembly.Instance(alone).exports.last());
