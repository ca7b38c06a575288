// An ordinary application, which runs a WASI program.
import { readFileSync } from 'node:fs';
import { WASI } from 'node:wasi';

const wasi = new WASI({ version: 'preview1', args: ['hot', process.env.ROUNDS] });
const { instance } = await WebAssembly.instantiate(readFileSync('hot.wasm'), wasi.getImportObject());
wasi.start(instance);
