// An ordinary user of ruby.wasm. Its argument is the package's folder.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { WASI } from 'node:wasi';

const [folder] = process.argv.slice(2);
const { RubyVM } = createRequire(import.meta.url)(`${folder}/dist/index.umd.js`);
const module = await WebAssembly.compile(readFileSync(`${folder}/dist/ruby.debug+stdlib.wasm`));
const { vm } = await RubyVM.instantiateModule({ module, wasip1: new WASI({ version: 'preview1' }) });
console.log(vm.eval('"redwarf".center(21, "*").reverse').toString());
