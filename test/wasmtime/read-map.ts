// Checks offset maps against the running code. GDB only serves to stop and to read.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { deriveMap } from '../../dist/src/engines/derive.js';
import { unpackOffsets } from '../../dist/src/map/packed.js';
import { ElfFile } from '../../dist/src/native/elf.js';
import { OP } from '../../dist/src/read/wasm/instructions.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { compileWasm, fixture, gdb, tempFolder } from '../support/index.js';
import { assemble, compileFor } from './hosts.js';

const FORMATS = { i32: '<I', i64: '<Q', f32: '<f', f64: '<d' };
const I32_STORE = 0x36;

/** The values that the map gives at one native offset. */
function stopAt(module, map, entry, [native, wasm], withInstance) {
  const here = entry.values.filter(({ from, to }) => from <= native && native < to);
  const { types } = module.locals(module.body(entry.index));
  const values = here.flatMap(({ local, stack, type, at, context }) =>
    context ? [] : [{ name: type ? `stack${stack}` : `local${local}`, format: FORMATS[type ?? types[local]], at }],
  );
  const context = here.find((value) => value.context)?.at;
  if (withInstance && context) {
    values.push(
      ...map.globals.map(({ index, at }) => ({
        name: `global${index}`,
        format: FORMATS[module.globals[index].type],
        at,
      })),
      ...map.memories.map(({ base }, index) => ({ name: `memory${index}`, format: 'B', at: { load: base } })),
    );
  }
  return { at: wasm, address: entry.address + native, context, values: values.filter(({ format }) => format) };
}

/** Runs the module, stopping at each chosen instruction. Gives what was read, in order. */
async function readAtStops(host, modulePath, { choose, withInstance = false, preload }) {
  const artifact = compileFor(host, modulePath);
  const [wasm, compiled] = [modulePath, artifact].map((path) => readFileSync(path));
  const module = new WasmModule(wasm);
  const { map } = await deriveMap(wasm, compiled);
  const stops = map.functions.flatMap((entry) => {
    const pairs = unpackOffsets(entry.offsets).filter(([, at]) => at !== null && choose(module, entry.index, at));
    const firsts = pairs.filter(([, at], i) => pairs.findIndex(([, other]) => other === at) === i);
    return firsts.map((pair) => stopAt(module, map, entry, pair, withInstance));
  });
  const job = join(tempFolder(), 'job.json');
  writeFileSync(job, JSON.stringify({ textSize: new ElfFile(compiled).section('.text').size, stops }));
  const commandLine = host.commandLine(artifact, { preload });
  const { stdout, stderr } = gdb([`source ${fixture('wasmtime/read_map.py')}`], commandLine, {
    env: { READ_MAP_JOB: job },
  });
  expect(stdout + stderr).toContain('exited normally');
  expect(stderr).not.toContain('Python Exception');
  return [...stdout.matchAll(/^STOP (.*)/gm)].map(([, json]) => JSON.parse(json));
}

const numbered = (prefix, first, indices) =>
  Object.fromEntries(indices.map((index) => [`${prefix}${index}`, `${first + index}`]));
const upTo = (count) => Array.from({ length: count }, (_, index) => index);

/** Every memory and global of `state.wat`, and each local that the route has, holds its own number. */
export async function checkState(host) {
  const choose = ({ code }, _, at) =>
    (code[at] === OP.globalSet && code[at + 1] === 4) || (code[at] === OP.call && code[at + 1] === 0);
  const stops = await readAtStops(host, assemble('state'), {
    choose,
    withInstance: true,
    preload: assemble('provider'),
  });
  const [instance, many, few] = stops.map(({ values }, stop) =>
    Object.fromEntries(Object.entries(values).filter(([name]) => (stop ? /^local/ : /^[gm]/).test(name))),
  );
  expect(instance).toEqual({ ...numbered('global', 101, [0, 1, 2, 4, 5]), ...numbered('memory', 200, upTo(5)) });
  const locals = (indices) => numbered('local', 1, indices);
  if (host.route.endsWith('debug-info')) {
    expect(many).toMatchObject(locals(host.route === 'debug-info' ? [17, 18, 19] : []));
    expect(locals(upTo(21))).toMatchObject(many);
    expect(locals(upTo(5))).toMatchObject(few);
  } else {
    expect([many, few]).toEqual([locals(upTo(21)), locals(upTo(5))]);
    expect(stops[2].values.stack0).toBe(host.hasOperands ? '2' : undefined);
  }
}

const traces = new Map();

/** The locals at every call and store of an optimized C program, by instruction and then by visit. */
async function trace(host) {
  const choose = (module, index, at) =>
    [OP.call, I32_STORE].includes(module.code[at]) && /^(mix|gcd|crowd|sort|main)$/.test(module.functionName(index));
  if (!traces.has(host.name)) {
    const visits = new Map();
    for (const { at, values } of await readAtStops(host, compileWasm('wasmtime/churn.c', { opt: 'O2' }), { choose })) {
      visits.set(at, [...(visits.get(at) ?? []), values]);
    }
    traces.set(host.name, visits);
  }
  return traces.get(host.name);
}

/** Each local that `host` has must agree with `reference`, which has them all. Gives the share that it has. */
export async function compareLocals(host, reference) {
  const [subject, truth] = [await trace(host), await trace(reference)];
  let [shown, all] = [0, 0];
  for (const [at, visits] of subject) {
    expect(visits.length, `visits to ${at}`).toBe(truth.get(at).length);
    visits.forEach((values, visit) => {
      const locals = Object.entries(values).filter(([name]) => name.startsWith('local'));
      expect(truth.get(at)[visit], `at ${at}, visit ${visit}`).toMatchObject(Object.fromEntries(locals));
      shown += locals.length;
      all += Object.keys(truth.get(at)[visit]).length;
    });
  }
  expect(all).toBeGreaterThan(1000);
  return shown / all;
}
