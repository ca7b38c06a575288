// The programs that the Wasmtime tests share, and `attach` on what a host made of them.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { readSections } from '../../dist/src/read/wasm/sections.js';
import { writeSized } from '../../dist/src/wasm/edit-module.js';
import { ByteWriter } from '../../dist/writer/bytes.js';
import { cached, compileWasm, fixture, output, redwarf, tempFolder } from '../support/index.js';
import { compileFor } from './hosts.js';

const CORE_MODULE = 1;
const COMPONENT = 4;
const PREAMBLE_SIZE = 8;
export const WAT_TO_WASM = 'import sys, wasmtime; sys.stdout.buffer.write(wasmtime.wat2wasm(sys.stdin.read()))';

export const orders = (options?) => compileWasm('wasmtime/orders.c', options);
export const ORDERS_OUTPUT = '48 shipped for 5000000017';

/** `file:line` of the line that ends in the comment `mark`. */
export function marked(mark, file = 'orders.c') {
  const lines = readFileSync(fixture(`wasmtime/${file}`), 'utf8').split('\n');
  return `${file}:${lines.findIndex((line) => line.endsWith(`// ${mark}`)) + 1}`;
}

export const inTemp = (name) => join(tempFolder(), name);

/** The values that GDB's `print` showed. */
export const printed = (text) => [...text.matchAll(/^\$\d+ = (.*)/gm)].map(([, value]) => value);

export function attach(host, modulePath, flags = []) {
  const compiled = compileFor(host, modulePath);
  const [artifact, report] = [inTemp('attached.cwasm'), inTemp('report.json')];
  const { status, stderr } = redwarf(['attach', modulePath, compiled, '-o', artifact, '--report', report, ...flags]);
  expect(status, stderr).toBe(0);
  return { compiled, artifact, stderr, report: JSON.parse(readFileSync(report, 'utf8')) };
}

function withModules(component, modules) {
  const out = new ByteWriter().copy(component, 0, PREAMBLE_SIZE);
  for (const { id, header, start, end } of readSections(component)) {
    if (id === CORE_MODULE) writeSized(out.u8(id), modules.shift());
    else if (id === COMPONENT) writeSized(out.u8(id), withModules(component.subarray(start, end), modules));
    else out.copy(component, header, end);
  }
  return out.view();
}

/** A component whose two core modules both have DWARF. Its `work` multiplies by 3 in one and then by 5 in the other. */
export function pipeline() {
  const linkFlags = ['-nostdlib', '-Wl,--no-entry'];
  const stage = (...flags) => readFileSync(compileWasm('wasmtime/stage.c', { target: 'wasm32', flags, linkFlags }));
  const input = readFileSync(fixture('wasmtime/pipeline.wat'));
  const shell = cached('shell.wasm', [input], (path) =>
    writeFileSync(path, output('wasmtime-51/python', ['-c', WAT_TO_WASM], { input, encoding: 'buffer' })),
  );
  const bytes = withModules(readFileSync(shell), [stage('-DFACTOR=5', '-DLAST'), stage('-DFACTOR=3')]);
  return cached('pipeline.wasm', [bytes], (path) => writeFileSync(path, bytes));
}
