import { DW_TAG } from '../../src/read/dwarf/constants.js';
import { type CodeOffset, END } from '../../src/read/offsets.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import type { Piece } from '../expression/parse.js';
import { findFrameCopies } from './frame-set-up.js';
import { LocalWrites } from './local-writes.js';
import type { Variables } from './variables.js';

/** What still holds in a function whose locals were renumbered: its arguments at first, and its frame. */
export class Salvage {
  /** With the local that the prologue sets now. It is valid over `[frameReady, frameEnd)`. */
  readonly frameBase: Piece | undefined;
  readonly frameReady: CodeOffset;
  readonly frameEnd: CodeOffset = END;
  /** By local: how far it holds the argument that arrived in it. */
  private readonly argumentEnds: CodeOffset[];

  constructor(module: WasmModule, body: Body, variables: Variables) {
    const writes = new LocalWrites(module, body);
    this.argumentEnds = describedArguments(module, body, variables).map((end, local) =>
      Math.min(end, writes.keptUntil(local, body.start)),
    );
    this.frameBase = variables.frameBase;
    this.frameReady = body.start;
    if (!this.frameBase || variables.frameLocal === undefined) return;
    this.frameEnd = 0;
    for (const { local, from } of findFrameCopies(module, body)) {
      const end = writes.keptUntil(local, from);
      if (end <= this.frameEnd) continue;
      this.frameBase = { ...this.frameBase, slots: [{ kind: 'local', index: local }] };
      this.frameReady = from;
      this.frameEnd = end;
    }
  }

  /** How far a local that the DWARF names still has that number. */
  validUntil(local: number): CodeOffset {
    return this.argumentEnds[local] ?? 0;
  }
}

/** By parameter: how far the DWARF leaves it in the local that it arrives in. */
function describedArguments(module: WasmModule, body: Body, { subprogram, locations }: Variables): CodeOffset[] {
  const ends = module.signature(body.index).params.map(() => 0);
  const { firstInstruction } = module.locals(body);
  const { parents, tags } = subprogram.unit.entries;
  for (const [entry, list] of locations) {
    if (!list || parents[entry] !== subprogram.index || tags[entry] !== DW_TAG.formal_parameter) continue;
    for (const { from, to, expression } of list) {
      if (from > firstInstruction) continue;
      for (const { kind, index } of expression.slots) if (kind === 'local' && index < ends.length) ends[index] = to;
    }
  }
  return ends;
}
