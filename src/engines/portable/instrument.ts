import { createHash } from 'node:crypto';
import type { DebugInfo } from '../../read/dwarf/load.js';
import { InputError } from '../../read/errors.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { globalNames } from '../../read/wat/identifiers.js';
import { Demand } from '../shared/demand.js';
import { WASI } from '../shared/imports.js';
import type { FunctionLayout, Layout } from '../shared/machine/machine.js';
import { COUNT_BITS, STATE, STORE_PAGES, stackStart } from '../shared/machine/store.js';
import { stackPointerIndex } from '../shared/stack-pointer.js';
import { Additions } from './rewrite/additions.js';
import { BodyRewriter, type Rewriting } from './rewrite/body.js';
import type { Channel } from './rewrite/channel.js';
import { Frames } from './rewrite/frames.js';
import { link } from './rewrite/link.js';
import { assembleSnippets } from './rewrite/markers.js';
import { addStore, type StoreKind, storeImports } from './rewrite/stores.js';
import { Stub } from './rewrite/stub.js';

export interface InstrumentOptions {
  store: StoreKind;
  channel: Channel;
}

export interface Instrumented {
  bytes: Uint8Array<ArrayBuffer>;
  layout: Layout;
}

/** Thread-local and position-independent data lie at these. */
const BASES = ['__tls_base', '__memory_base'];
const MOST_FUNCTIONS = 2 ** (32 - COUNT_BITS) - 1;

function targets(added: Additions, { wraps = {}, imports }: Channel): Rewriting['target'] {
  const wrappers = added.module.imports
    .filter(({ kind }) => kind === 'function')
    .map(({ module, name }) => imports.some((item) => item.module === module && item.name === name) && wraps[name]);
  return (index) => (wrappers[index] ? added.indexOf(wrappers[index]) : added.renumbered(index));
}

/** A module that was instrumented earlier is refused if its debug information, or this code, has changed the layout. */
function identify({ bytes }: WasmModule, functions: FunctionLayout[], places: Uint8Array): number {
  const registers = JSON.stringify(functions.map(({ locals, operands }) => [[...locals], operands]));
  return createHash('sha256').update(bytes).update(places).update(registers).digest().readUInt32LE();
}

/** Rewrites a module so that it acts out an imaginary machine, which `image.ts` describes. */
export function instrument(module: WasmModule, { units }: DebugInfo, options: InstrumentOptions): Instrumented {
  const { channel } = options;
  if (module.bodies.length > MOST_FUNCTIONS) throw new InputError(`the module has over ${MOST_FUNCTIONS} functions`);
  const demand = new Demand(module, units);
  const stackPointer = stackPointerIndex(module);
  const bases = globalNames(module).flatMap((name, index) => (BASES.includes(name) ? index : []));
  const globals = [...new Set([...demand.globals, stackPointer ?? -1, ...bases])].filter(
    (index) => module.globals[index] && module.globals[index].type !== 'ref',
  );

  const added = new Additions(module, [...channel.imports, ...storeImports(options.store)], 'mark');
  for (const [name, type] of Object.entries(STATE))
    added.global(name, type, name === 'top' ? stackStart(globals.length) : 0);
  const store = addStore(added, options.store);
  const frames = new Frames(added, store);
  const rewriting: Rewriting = {
    added,
    frames,
    store,
    demand,
    snippets: assembleSnippets(added),
    places: new Uint8Array(module.code.length),
    target: targets(added, channel),
    foreseesTraps: channel.foreseesTraps ?? false,
    hostMayCatch: module.imports.some(
      ({ kind, module: from }) => kind === 'table' || (kind === 'function' && from !== WASI),
    ),
  };
  const rewritten = module.bodies.map((body) => new BodyRewriter(rewriting, body).rewrite());
  const functions = rewritten.map(({ layout }) => layout);
  const layout: Layout = {
    id: identify(module, functions, rewriting.places),
    functions,
    places: rewriting.places,
    registerCount: frames.registerCount,
    globals,
    stackPointer: globals.find((index) => index === stackPointer),
  };
  // It follows the registers, where a core dump shows it.
  added.global('id', 'i32', layout.id | 0);
  new Stub(added, store, frames, layout).define(channel);
  frames.finish();
  const bytes = link(added, {
    bodies: rewritten.map(({ bytes }) => bytes),
    target: rewriting.target,
    addedPages: store.kind === 'tail' && module.importCounts.memory === 0 ? STORE_PAGES : 0,
    keepsStart: !channel.holdsStart,
  });
  return { bytes, layout };
}
