// Runs a module under V8's inspector and saves the Wasm machine's state the first time that each stop is reached.
import { readFileSync, writeFileSync } from 'node:fs';
import { Session } from 'node:inspector';
import { join } from 'node:path';
import { instantiate } from './instantiate.js';

const [modulePath, folder, plan] = process.argv.slice(2);
const { codeStart, stops, mostFrames, withResults } = JSON.parse(plan);
const session = new Session();
session.connect();

/** A session on its own thread answers at once. */
function post(method, parameters) {
  let reply;
  session.post(method, parameters, (error, result) => {
    reply = { error, result };
  });
  if (reply.error) throw reply.error;
  return reply.result;
}

/** Little-endian bytes, in hexadecimal. */
function slotBytes({ type, value }) {
  const typed = {
    i32: () => Int32Array.of(value),
    i64: () => BigInt64Array.of(value),
    f32: () => Float32Array.of(value),
    f64: () => Float64Array.of(value),
    v128: () => Uint32Array.from(value.split(' ').slice(1), Number),
  }[type];
  return typed ? Buffer.from(typed().buffer).toString('hex') : null;
}

globalThis.saveSlots = (slots) => {
  const saved = [];
  while (slots[saved.length]) saved.push(slotBytes(slots[saved.length]));
  return saved;
};

function frameState({ callFrameId, location }) {
  const expression = '[locals, globals, stack].map((slots) => saveSlots(slots))';
  const { result, exceptionDetails } = post('Debugger.evaluateOnCallFrame', {
    callFrameId,
    expression,
    returnByValue: true,
  });
  if (exceptionDetails) throw new Error(result.description);
  return { address: location.columnNumber - codeStart, slots: result.value };
}

let scriptId;
session.on('Debugger.scriptParsed', ({ params }) => {
  if (params.scriptLanguage === 'WebAssembly') scriptId = params.scriptId;
});
post('Debugger.enable');

const { memory, start } = instantiate(readFileSync(modulePath));

// V8 moves a breakpoint on `block` or `loop` to the next instruction, so each one remembers its row.
const breakpoints = stops.flatMap(({ line, addresses }) =>
  [...new Set(addresses)].flatMap((address) => {
    const location = { scriptId, lineNumber: 0, columnNumber: codeStart + address };
    return address < 0xf0000000
      ? [{ line, address, id: post('Debugger.setBreakpoint', { location }).breakpointId }]
      : [];
  }),
);

// No breakpoint is removed: V8 would recompile the paused function and resume it in the wrong place.
const snapshots = {};
/** With `withResults`, the function of each stop is left as by `finish`, during which no other stop counts. */
let leaving;

function saveResult({ line, start }, caller) {
  snapshots[line][0].returned = withResults.includes(start) ? frameState(caller).slots[2].at(-1) : null;
  writeFileSync(join(folder, `memory-after-${line}`), new Uint8Array(memory.buffer));
}

function saveStops(hitBreakpoints, callFrames) {
  for (const { line, address } of breakpoints.filter(({ id }) => hitBreakpoints.includes(id))) {
    if (line in snapshots) continue;
    const start = callFrames[0].functionLocation.columnNumber - codeStart;
    if (withResults) leaving = { line, start, depth: callFrames.length };
    snapshots[line] = callFrames
      .filter(({ location }) => location.scriptId === scriptId)
      .slice(0, mostFrames)
      .map(frameState);
    snapshots[line][0].address = address;
    writeFileSync(join(folder, `memory-${line}`), new Uint8Array(memory.buffer));
  }
}

session.on('Debugger.paused', ({ params: { hitBreakpoints, callFrames } }) => {
  if (!leaving) saveStops(hitBreakpoints, callFrames);
  else if (callFrames.length < leaving.depth) {
    saveResult(leaving, callFrames[0]);
    leaving = undefined;
  }
  post(leaving ? 'Debugger.stepOut' : 'Debugger.resume');
});
start();
writeFileSync(join(folder, 'snapshots'), JSON.stringify(snapshots));
