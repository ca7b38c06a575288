import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compileWasm, fixture, output, redwarf, tempFolder } from '../support/index.js';
import { emitIr } from './emit-ir.js';

export const guestSource = fixture('wavm/guest.c');
export const inTemp = (name) => join(tempFolder(), name);

export const guest = (opt = 'O0', linkFlags = [], flags = []) =>
  compileWasm('wavm/guest.c', {
    opt,
    flags,
    target: 'wasm32',
    linkFlags: ['-nostdlib', '-Wl,--no-entry', ...linkFlags],
  });

/** The number of the guest's line that ends with this comment. */
export const lineOf = (comment) =>
  readFileSync(guestSource, 'utf8')
    .split('\n')
    .findIndex((line) => line.endsWith(`// ${comment}`)) + 1;

/** An object as WAVM makes one: optimized, so that `weigh` is inlined into `run`. */
export function compileObject(module, { triple = 'x86_64-linux-gnu', ...convention } = {}) {
  const ir = emitIr(module, convention).replace(/^target datalayout.*/, '');
  const input = output('opt', ['-O2', '-S', `-mtriple=${triple}`], { input: ir });
  const object = inTemp('guest.o');
  output('llc', ['-O2', '-filetype=obj', '-code-model=large', '-o', object], { input });
  return object;
}

/** A program that runs the object's second function, with the module's data in its memory. */
export function link(module, object, { prefix = 'functionDef', flags = [] } = {}) {
  const segments = [...output('wasm2wat', [module]).matchAll(/\(data .*const (\d+)\) "(.*)"\)/g)];
  const data = segments.map(([, address, text]) => {
    const bytes = text.match(/\\..|./g).map((byte) => (byte[1] ? `0x${byte.slice(1)}` : byte.charCodeAt(0)));
    return `[${address} - DATA_ADDRESS] = ${bytes}`;
  });
  const program = inTemp('host');
  const symbols = '-Wl,--defsym=memoryOffset0=32,--defsym=global0=288';
  const defines = [`-DRUN=${prefix}1`, `-DDATA=${data}`];
  output('clang', ['-no-pie', ...flags, ...defines, symbols, fixture('wavm/host.c'), object, '-o', program]);
  return program;
}

/** Runs a command of ours that must succeed, and returns the path of its output. */
export function produce(command, args, name = 'out') {
  const out = inTemp(name);
  const { status, stderr } = redwarf([command, '-o', out, ...args]);
  if (status !== 0) throw new Error(stderr);
  return out;
}

/** The module with the object as the custom section that WAVM looks for. */
export function precompiled(module, object) {
  const out = inTemp('precompiled.wasm');
  output('llvm-objcopy', [`--add-section=wavm.precompiled_object=${object}`, module, out]);
  return out;
}

export function objectIn(module) {
  const object = inTemp('guest.o');
  output('llvm-objcopy', [`--dump-section=wavm.precompiled_object=${object}`, module, inTemp('rest.wasm')]);
  return object;
}

export function saved(name, bytes) {
  const path = inTemp(name);
  writeFileSync(path, bytes);
  return path;
}
