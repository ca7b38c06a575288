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
console.log(new WebAssembly.Instance(alone).exports.last());
