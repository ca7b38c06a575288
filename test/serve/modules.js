// Two small modules, and map entries for their functions as `nop; mov eax, edi; ret`.
import { readFileSync } from 'node:fs';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { compileWasm } from '../support/index.js';

const build = (...names) =>
  readFileSync(
    compileWasm(
      names.map((name) => `${name}.c`),
      { opt: 'O1', linkFlags: ['-nostdlib', '-Wl,--no-entry,--export-all'] },
    ),
  );

export const MODULES = {
  tally: build('embed/tally', 'embed/other'),
  rival: build('embed/rival'),
  hooks: build('serve/hooks'),
};

export function entryFor(name, address) {
  const module = new WasmModule({ rival: MODULES.rival, apply: MODULES.hooks }[name] ?? MODULES.tally);
  const body = module.bodies.find(({ index }) => module.functionName(index) === name);
  return {
    index: body.index,
    address,
    size: 4,
    offsets: [
      [0, body.start],
      [1, module.locals(body).firstInstruction],
    ],
    frame: [{ from: 0, cfa: { register: 'rsp', offset: 8 } }],
    values: [{ local: 0, at: { register: 'rdi' } }],
  };
}
