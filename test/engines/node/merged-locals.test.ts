// The Node engine lets temporaries share locals. V8 on the unchanged module is the judge.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { mergeLocals } from '../../../dist/src/engines/node/merged-locals.js';
import { WasmModule } from '../../../dist/src/read/wasm/module.js';
import { output, root, seededRandom } from '../../support/index.js';
import { assemble, REGISTER } from './support.js';

const FUNCTIONS = 150;

/** Like unoptimized code, but it also reads a local before its first write, past a join, and in a loop's next round. */
function randomFunction({ below, pick }, index) {
  const types = ['i32'];
  const fresh = (type) => types.push(type) - 1;
  const anyLocal = () => (below(8) === 0 ? below(types.length) : Math.max(types.length - 1 - below(3), 0));
  const read = (local = anyLocal()) =>
    types[local] === 'i32' ? `(local.get ${local})` : `(i32.wrap_i64 (local.get ${local}))`;
  const sum = () => `(i32.add (i32.mul ${read()} (i32.const 31)) (i32.add ${read()} (i32.const ${below(99)})))`;
  const note = (value) => `(global.set $hash (i32.add (i32.mul (global.get $hash) (i32.const 33)) ${value}))`;
  const odd = () => `(i32.and ${read()} (i32.const 1))`;
  const plain = [
    (value = sum()) => `(local.set ${fresh('i32')} ${value})`,
    (value = sum()) => `(local.set ${fresh('i64')} (i64.extend_i32_u ${value}))`,
    (value = sum()) => note(`(local.tee ${fresh('i32')} ${value})`),
    (local = fresh('i32')) => `${note(read(local))} (local.set ${local} ${sum()})`,
    () => note(read()),
  ];
  const nested = [
    (inner) => `(if ${odd()} (then ${inner()}) (else ${inner()}))`,
    (inner) => `(block ${inner()} (br_if 0 ${odd()}) ${inner()})`,
    (inner) => `(try (do ${inner()} (call $mayThrow ${odd()}) ${inner()}) (catch_all ${inner()}))`,
    (inner) => `(loop ${inner()} (br_if 0 (call $again)))`,
  ];
  const statements = (depth) =>
    Array.from({ length: 2 + below(6) }, () =>
      depth > 0 && below(4) === 0 ? pick(nested)(() => statements(depth - 1)) : pick(plain)(),
    ).join(' ');
  const code = statements(3);
  // Unused ones make it as dense in locals as a compiler's code.
  const locals = [...types.slice(1), ...Array(2 * types.length).fill('f64')];
  return `(func (export "f${index}") (param i32) (result i32) (local ${locals.join(' ')}) ${code} (global.get $hash))`;
}

const RUN = `
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(require('node:fs').readFileSync(process.argv[1])));
  console.log(Object.values(exports).map((f) => [f(2), f(7)]).join(' '));`;

test('functions compute the same with their temporaries merged', () => {
  const random = seededRandom(1);
  const path = assemble(
    `(module (tag $thrown) (global $hash (mut i32) (i32.const 0)) (global $rounds (mut i32) (i32.const 0))
      (func $mayThrow (param i32) (if (local.get 0) (then (throw $thrown))))
      (func $again (result i32)
        (global.set $rounds (i32.add (i32.mul (global.get $rounds) (i32.const 69069)) (i32.const 1)))
        (i32.shr_u (global.get $rounds) (i32.const 31)))
      ${Array.from({ length: FUNCTIONS }, (_, index) => randomFunction(random, index)).join('\n')})`,
    ['--enable-exceptions'],
  );
  const module = new WasmModule(readFileSync(path));
  const sharing = module.bodies.filter((body) => {
    const used = mergeLocals(module, body, [])?.indices.filter((index) => index >= 0) ?? [];
    return new Set(used).size < used.length;
  });
  expect(sharing.length).toBeGreaterThan(FUNCTIONS / 2);
  const results = (flags) => output(process.execPath, [...flags, '-e', RUN, path], { cwd: root });
  expect(results(REGISTER)).toBe(results([]));
});
