// The manual's recipe for a host of one's own, on Wasmtime's Python package.
import { cpSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { codeBlocks } from '../support/docs.js';
import { cliPath, gdb, lldb, tempFolder, tool } from '../support/index.js';
import { marked, ORDERS_OUTPUT, orders } from '../wasmtime/support.js';

const RUN = `
wasi, store, linker = wasmtime.WasiConfig(), wasmtime.Store(engine), wasmtime.Linker(engine)
wasi.inherit_stdout()
store.set_wasi(wasi)
linker.define_wasi()
linker.instantiate(store, module).exports(store)["_start"](store)
`;

test.each([
  ['GDB', gdb],
  ['LLDB', lldb],
])('%s stops in the module that the recipe loads', (_, debug) => {
  const cwd = tempFolder();
  cpSync(orders(), join(cwd, 'app.wasm'));
  writeFileSync(join(cwd, 'host.py'), codeBlocks('docs/wasmtime.md', 'python')[0] + RUN);
  writeFileSync(join(cwd, 'redwarf'), `#!/bin/sh\nexec '${process.execPath}' '${cliPath}' "$@"\n`, { mode: 0o755 });
  const commands = [`tbreak ${marked('cost')}`, 'run', 'p order->price', 'continue'];
  const env = { PATH: cwd + delimiter + process.env.PATH };
  const { stdout, stderr } = debug(commands, [tool('wasmtime-51/python'), 'host.py'], { cwd, env });
  expect(stdout, stderr).toMatch(/[=)] 2\.5$/m);
  expect(stdout).toContain(ORDERS_OUTPUT);
});
