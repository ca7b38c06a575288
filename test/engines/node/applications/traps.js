// Catches every kind of trap, with and without listeners for the signals that an engine or a debugger could use.
import { readFileSync } from 'node:fs';

const { exports } = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(process.argv[2])));
const SIGNALS = ['SIGILL', 'SIGTRAP', 'SIGFPE', 'SIGBUS'];

function trapAll() {
  for (const [name, trap] of Object.entries(exports)) {
    try {
      console.log(name, trap());
    } catch (error) {
      console.log(name, error.name, error.message, /at (\w+) \(wasm/.exec(error.stack)?.[1]);
    }
  }
}

const handled = () => /SigCgt.*/.exec(readFileSync('/proc/self/status', 'latin1'))[0];
const listener = (signal) => console.log('got', signal);
console.log(handled());
trapAll();
for (const signal of SIGNALS) process.on(signal, listener);
trapAll();
const alive = setInterval(() => {}, 1000);
await new Promise((resolve) => process.once('SIGILL', resolve).kill(process.pid, 'SIGILL'));
clearInterval(alive);
for (const signal of SIGNALS) process.off(signal, listener);
trapAll();
process.kill(process.pid, 'SIGILL');
