// Runs a subject in this Node, with none of the product's code, and discards what it prints.
import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import { WASI } from 'node:wasi';

export function instantiate(bytes) {
  const stdout = openSync(devNull, 'w');
  const wasi = new WASI({ version: 'preview1', args: ['subject'], returnOnExit: true, stdout });
  const env = { memory: new WebAssembly.Memory({ initial: 16, maximum: 16, shared: true }) };
  const instance = new WebAssembly.Instance(new WebAssembly.Module(bytes), { ...wasi.getImportObject(), env });
  const { exports } = instance;
  const start = () => {
    if (exports._start) wasi.start(instance);
    else exports.main(0, 0);
    closeSync(stdout);
  };
  return { exports, memory: exports.memory, start };
}
