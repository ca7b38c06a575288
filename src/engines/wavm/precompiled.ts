import { ByteWriter } from '../../../writer/bytes.js';
import { InputError } from '../../read/errors.js';
import { InstructionReader, OP } from '../../read/wasm/instructions.js';
import { type Body, WasmModule } from '../../read/wasm/module.js';
import { isWasm, readSections, SECTION } from '../../read/wasm/sections.js';

const OBJECT_SECTION = 'wavm.precompiled_object';
const PREAMBLE_SIZE = 8;

/** WAVM merges equal types as it re-encodes a module, so a type's index may change. */
const NAMES_A_TYPE = new Set<number>([OP.block, OP.loop, OP.if, OP.try, OP.tryTable, OP.callIndirect]);

/** The Wasm reader blames the module for damage, but here it reads the artifact. */
function inArtifact<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? new InputError(error.message, 'artifact') : error;
  }
}

/** The native object in a precompiled module. WAVM takes the first, if there are several. */
export function embeddedObject(bytes: Uint8Array): Uint8Array | undefined {
  const section = isWasm(bytes) && inArtifact(() => readSections(bytes)).find(({ name }) => name === OBJECT_SECTION);
  return section ? bytes.subarray(section.start, section.end) : undefined;
}

/** The module, which must be the one that WAVM was given. */
export function originalModule(wasm: Uint8Array): WasmModule {
  const module = new WasmModule(wasm);
  if (!embeddedObject(wasm)) return module;
  throw new InputError(
    'this is a precompiled module, whose DWARF may no longer fit its code: name the original module',
  );
}

/** The module as `wavm run --precompiled` takes it, with `object` as its only native object. */
export function withObject(module: Uint8Array, object: Uint8Array): Uint8Array {
  const out = new ByteWriter(module.length + object.length).copy(module, 0, PREAMBLE_SIZE);
  for (const { name, header, end } of readSections(module)) if (name !== OBJECT_SECTION) out.copy(module, header, end);
  const name = new ByteWriter().uleb(OBJECT_SECTION.length).bytes(new TextEncoder().encode(OBJECT_SECTION));
  return out
    .u8(SECTION.custom)
    .uleb(name.length + object.length)
    .bytes(name.view())
    .bytes(object)
    .view();
}

function sameInstructions(ours: InstructionReader, theirs: InstructionReader): boolean {
  while (ours.next()) {
    if (!inArtifact(() => theirs.next()) || ours.opcode !== theirs.opcode) return false;
    if (ours.immediate !== theirs.immediate && !NAMES_A_TYPE.has(ours.opcode)) return false;
  }
  return true;
}

/** The first function whose instructions differ from those in a precompiled module, where they are encoded anew. */
export function firstDifference(module: WasmModule, precompiled: Uint8Array): Body | undefined {
  const other = inArtifact(() => new WasmModule(precompiled));
  return module.bodies.find((body) => {
    const theirs = other.body(body.index);
    const reader = theirs && inArtifact(() => new InstructionReader(other, theirs));
    return !reader || !sameInstructions(new InstructionReader(module, body), reader);
  });
}
