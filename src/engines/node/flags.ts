// V8's flags hold for the whole process, and its background threads read them. So they are set once, before the
// program runs, and never changed back. docs/node.md gives the reason for each.
import { setFlagsFromString } from 'node:v8';
import { ByteWriter } from '../../../writer/bytes.js';
import { InstructionReader, OP } from '../../read/wasm/instructions.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { readSections } from '../../read/wasm/sections.js';
import { EARLY_CUSTOM, editModule, type SectionEdits, writeSized } from '../../wasm/edit-module.js';
import { FEATURE_FLAGS, V8_MAJOR } from '../shared/javascript/features.js';
import { layout } from './layout.js';

/** Each only picks between kinds of code that V8 runs side by side anyway. */
const EVERYWHERE = [
  ...['--liftoff', '--no-wasm-tier-up', '--no-wasm-dynamic-tiering'],
  ...(layout && V8_MAJOR === 12 ? ['--no-wasm-to-js-generic-wrapper'] : []),
  ...(layout && V8_MAJOR >= 13 ? ['--no-wasm-generic-wrapper', '--no-flush-liftoff-code'] : []),
];
const EAGER = '--no-wasm-lazy-compilation';

export let isOwnProcess = false;

/** For someone else's process. Only modules with `eagerHints` are compiled at once. */
export function configureApplication(): void {
  const eager = layout ? '--experimental-wasm-compilation-hints' : EAGER;
  setFlagsFromString([...EVERYWHERE, eager, '--no-turbo-fast-api-calls'].join(' '));
}

function callsReferences(module: WasmModule): boolean {
  return module.bodies.some((body) => {
    const reader = new InstructionReader(module, body);
    while (reader.next()) if (reader.opcode === OP.callRef || reader.opcode === OP.returnCallRef) return true;
    return false;
  });
}

/** For the process of `redwarf debug`, in which `module` is the only one. */
export function configureHost(module: WasmModule): void {
  isOwnProcess = true;
  // With no stack checks markers are cheap, and endless recursion ends in SIGSEGV, as it does natively.
  const own = layout ? ['--no-wasm-stack-checks', '--no-compact', ...FEATURE_FLAGS] : [];
  // Functions then set up their frames themselves. But V8's `call_ref` reads a wrong target without inlining.
  if (layout && V8_MAJOR >= 13 && !callsReferences(module)) {
    own.push('--no-wasm-inlining', '--no-wasm-inlining-call-indirect');
  }
  setFlagsFromString([...EVERYWHERE, EAGER, ...own].join(' '));
}

/** Bits 0-1 ask for eager compilation; bits 2-3 and 4-5 name Liftoff as the first tier and the last. */
const EAGER_LIFTOFF = 0b01_01_10;

const HINTS = V8_MAJOR >= 14 ? 'metadata.code.compilation_priority' : 'compilationHints';

/** The contents of a section of the compilation-hints proposal, in the draft that this V8 reads. */
function hintSection({ bodies }: WasmModule): Uint8Array {
  const out = writeSized(new ByteWriter(), Buffer.from(HINTS)).uleb(bodies.length);
  for (const { index } of bodies) {
    // An offset of 0 stands for the function; then come the hint's size and the highest priority.
    if (V8_MAJOR >= 14) out.uleb(index).u8(0).u8(1).u8(0);
    else out.u8(EAGER_LIFTOFF);
  }
  return out.view();
}

/** A copy with the module's own hints renamed, if it has any: without our flag, V8 would not have read them. */
export function withHintsHidden(bytes: Uint8Array): Uint8Array | undefined {
  const own = readSections(bytes).filter(({ name }) => name === HINTS);
  const copy = own.length > 0 ? Buffer.from(bytes) : undefined;
  for (const { start } of own) copy?.write('_', start - 1);
  return copy;
}

/** A request to compile each of the module's functions at once. V8 heeds the first after the function section. */
export function eagerHints(module: WasmModule): SectionEdits {
  return new Map(layout && module.bodies.length > 0 ? [[EARLY_CUSTOM, hintSection(module)]] : []);
}

/** `bytes`, a marked copy of `module`, with that request. */
export function withEagerHints(bytes: Uint8Array, module: WasmModule): Uint8Array<ArrayBuffer> {
  return editModule({ bytes, sections: readSections(bytes) }, eagerHints(module));
}
