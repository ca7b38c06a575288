// Calls each export of many instances, often enough for V8 to collect garbage and to optimize what it may.
import { readFileSync } from 'node:fs';

const tag = new WebAssembly.Tag({ parameters: ['i32'] });
const fail = (value) => {
  throw value % 2 ? new WebAssembly.Exception(tag, [value]) : new Error('from the host');
};
const module = new WebAssembly.Module(readFileSync(process.argv[2]));
const totals = {};
for (let round = 0; round < 3000; round++) {
  for (const [name, call] of Object.entries(new WebAssembly.Instance(module, { host: { tag, fail } }).exports)) {
    let [key, value] = [name, 1];
    try {
      value = call(round);
    } catch (error) {
      if (error instanceof WebAssembly.Exception) value = error.getArg(tag, 0);
      key += ` threw ${error.message}`;
    }
    totals[key] = (totals[key] ?? 0) + value;
  }
}
console.log(totals);
