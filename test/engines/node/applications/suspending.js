// Suspends a module in an import, where this Node can.
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';

const { Suspending, promising } = WebAssembly;
if (Suspending) {
  const tag = new WebAssembly.Tag({ parameters: ['i32'] });
  const fail = new Suspending(async (value) => {
    if (await setTimeout(1, value % 2)) throw new WebAssembly.Exception(tag, [value]);
  });
  const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), { host: { tag, fail } });
  console.log(await Promise.all([1, 2, 3].map(promising(instance.exports.caught))));
}
console.log(typeof Suspending);
