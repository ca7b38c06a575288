// An instrumented module computes what the original does. V8 running the original is the judge.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Agent } from '../../dist/src/engines/portable/agent.js';
import { instrument } from '../../dist/src/engines/portable/instrument.js';
import { importChannel, noChannel } from '../../dist/src/engines/portable/rewrite/channel.js';
import { companionModule } from '../../dist/src/engines/portable/rewrite/stores.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { createListing } from '../../dist/src/wasm/listing.js';
import { describeModule } from '../../dist/transform/describe.js';
import { assemble } from '../engines/node/support.js';
import { fixture } from '../support/index.js';

async function instrumented(bytes, options) {
  const module = new WasmModule(bytes);
  const debugInfo = describeModule(module, { listing: await createListing(bytes, 'listing.wat') });
  return instrument(module, debugInfo, options).bytes;
}

/** Gives the exports. `store` is the one that the module was instrumented with. */
function instantiate(bytes, store?: string) {
  const host = {
    fail() {
      throw new Error('thrown by the host');
    },
    shield(depth) {
      expect(() => instance.exports.failing(depth)).toThrow('by the host');
      return 70;
    },
  };
  const noDebugger = { send() {}, receive: () => undefined };
  const agent = store === 'companion' ? new Agent(noDebugger, new WebAssembly.Module(companionModule())) : undefined;
  const instance = new WebAssembly.Instance(new WebAssembly.Module(bytes), { host, redwarf: agent?.imports });
  agent?.adopt(instance);
  return instance.exports;
}

describe.each([
  ['companion', importChannel],
  ['tail', noChannel],
])('with the store in a %s, and no debugger', async (store, channel) => {
  const original = readFileSync(
    assemble(readFileSync(fixture('portable/shapes.wat'), 'utf8'), ['--enable-exceptions', '--enable-tail-call']),
  );
  const bytes = await instrumented(original, { store, channel });
  const names = Object.keys(instantiate(original)).filter((name) => !['memory', 'failing'].includes(name));

  test.each(names)('%s', (name) => {
    const [plain, ours] = [instantiate(original), instantiate(bytes, store)];
    for (const argument of [0, 1, 3, 1]) expect(ours[name](argument)).toEqual(plain[name](argument));
  });
});
