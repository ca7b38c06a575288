import { NO_INSTRUCTION } from '../../src/map/packed.js';
import { OUTERMOST } from '../../src/map/parsed.js';
import { integers } from '../../src/read/column.js';
import type { CodeOffset } from '../../src/read/offsets.js';
import { lowerBound } from '../../src/read/search.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import { append, type Ranges } from '../ranges.js';
import { CodeMap, type Pieces } from './code-map.js';
import type { Instance, Part } from './instance.js';

/** One run of a Wasm function within a native one: the outermost, or a copy that the compiler inlined. */
export class Activation {
  readonly children: Activation[] = [];
  /** Its native code, with that of the functions inlined in it. */
  ranges: Ranges = [];
  /** In these, inlined code belongs to the call. */
  pieces: Pieces = undefined as never;
  readonly depth: number;
  private cachedCode: CodeMap | undefined = undefined;

  constructor(
    readonly body: Body,
    readonly parent?: Activation,
    /** `NO_INSTRUCTION` where the map does not tell. */
    readonly call: CodeOffset = NO_INSTRUCTION,
  ) {
    this.depth = parent ? parent.depth + 1 : 0;
  }

  get code(): CodeMap {
    this.cachedCode ??= new CodeMap(this.pieces);
    return this.cachedCode;
  }

  inlinesCallAt(offset: CodeOffset): boolean {
    for (const { call } of this.children) if (call === offset) return true;
    return false;
  }

  holds(offset: CodeOffset): boolean {
    return offset >= this.body.start && offset < this.body.end;
  }
}

interface PieceLists {
  starts: number[];
  ends: number[];
  wasm: number[];
}

/** Which instruction, of which activation, owns each byte of an instance. */
export class CodeLayout {
  readonly outermost: Activation;
  /** The pieces, in address order. None is empty. */
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  readonly wasm: Int32Array;
  /** For each piece; absent when nothing is inlined. */
  readonly owners: Activation[] | undefined = undefined;
  /** The activations of each part's `inlines`. */
  private inlines: Map<Part, Activation[]> | undefined = undefined;

  constructor(
    readonly instance: Instance,
    private readonly module: WasmModule,
  ) {
    const { parts, main } = instance;
    this.outermost = new Activation(module.body(main.index) as Body);
    const { offsets, inlines } = main;
    const asGiven = parts.length === 1 && inlines.length === 0 && offsets.isTight;
    const pieces = asGiven ? { starts: offsets.native, ends: offsets.ends, wasm: offsets.wasm } : splitPieces(parts);
    this.starts = pieces.starts;
    this.ends = pieces.ends;
    this.wasm = pieces.wasm;

    const { start, end } = this.outermost.body;
    const isOwn = ({ source }: Part): boolean =>
      source.inlines.length === 0 && source.offsets.lowest >= start && source.offsets.highest < end;
    if (parts.every(isOwn)) {
      this.outermost.ranges = instance.ranges;
      this.outermost.pieces = pieces;
    } else {
      this.owners = new Array(this.wasm.length).fill(this.outermost);
      for (const part of parts) this.paintInlines(part, this.owners);
      this.adoptStrays(this.owners);
      this.distribute(this.owners);
    }
  }

  /** The activation that a value's `inline` names. */
  activation(part: Part, inline: number): Activation | undefined {
    return inline === OUTERMOST ? this.outermost : this.inlines?.get(part)?.[inline];
  }

  private paintInlines(part: Part, owners: Activation[]): void {
    const { inlines, size } = part.source;
    const activations: Activation[] = [];
    const activate = (position: number): Activation => {
      if (position === OUTERMOST) return this.outermost;
      const { function: callee, parent, call } = inlines[position];
      activations[position] ??= new Activation(this.module.body(callee) as Body, activate(parent), call);
      return activations[position];
    };
    inlines.forEach(({ ranges }, position) => {
      const activation = activate(position);
      for (let i = 0; i < ranges.length; i += 2) {
        const end = lowerBound(this.starts, part.offset + Math.min(ranges[i + 1], size));
        for (let piece = lowerBound(this.starts, part.offset + ranges[i]); piece < end; piece++) {
          if (owners[piece].depth < activation.depth) owners[piece] = activation;
        }
      }
    });
    this.inlines ??= new Map();
    this.inlines.set(part, activations);
  }

  /** Code from a body that `inlines` does not account for was inlined too, at a call that we do not know. */
  private adoptStrays(owners: Activation[]): void {
    const implied = new Map<Activation, Map<Body, Activation>>();
    this.wasm.forEach((offset, piece) => {
      if (offset === NO_INSTRUCTION) return;
      const declared = owners[piece];
      let owner: Activation | undefined = declared;
      while (owner && !owner.holds(offset)) owner = owner.parent;
      if (!owner) {
        const body = this.module.bodyAt(offset) as Body;
        const byBody = implied.get(declared) ?? new Map<Body, Activation>();
        owner = byBody.get(body) ?? new Activation(body, declared);
        implied.set(declared, byBody.set(body, owner));
      }
      owners[piece] = owner;
    });
  }

  private distribute(owners: Activation[]): void {
    const pieces = new Map<Activation, PieceLists>();
    owners.forEach((innermost, piece) => {
      let offset = this.wasm[piece];
      for (let owner: Activation | undefined = innermost; owner; offset = owner.call, owner = owner.parent) {
        let lists = pieces.get(owner);
        if (!lists) {
          lists = { starts: [], ends: [], wasm: [] };
          pieces.set(owner, lists);
          owner.parent?.children.push(owner);
        }
        lists.starts.push(this.starts[piece]);
        lists.ends.push(this.ends[piece]);
        lists.wasm.push(owner.holds(offset) ? offset : NO_INSTRUCTION);
        append(owner.ranges, this.starts[piece], this.ends[piece]);
      }
    });
    for (const [owner, { starts, ends, wasm }] of pieces) {
      owner.pieces = { starts: new Int32Array(starts), ends: new Int32Array(ends), wasm: new Int32Array(wasm) };
    }
  }
}

/** The parts' pairs that own some bytes, split again where an inlined call starts or ends. */
function splitPieces(parts: Part[]): Pieces {
  const cuts = parts.map(({ source }) => source.inlines.flatMap(({ ranges }) => ranges).sort((a, b) => a - b));
  const capacity = parts.reduce((sum, { source }, i) => sum + source.offsets.wasm.length + cuts[i].length + 1, 0);
  const [starts, ends, wasm] = [integers(capacity), integers(capacity), integers(capacity)];
  let count = 0;
  for (let i = 0; i < parts.length; i++) {
    const { offset, source } = parts[i];
    const { native, wasm: instructions } = source.offsets;
    const partCuts = cuts[i];
    for (let pair = -1, cut = 0, from = 0; pair < native.length; pair++) {
      const to = pair + 1 < native.length ? native[pair + 1] : source.size;
      while (from < to) {
        while (cut < partCuts.length && partCuts[cut] <= from) cut++;
        starts[count] = offset + from;
        from = cut < partCuts.length ? Math.min(to, partCuts[cut]) : to;
        ends[count] = offset + from;
        wasm[count++] = pair < 0 ? NO_INSTRUCTION : instructions[pair];
      }
    }
  }
  return { starts: starts.subarray(0, count), ends: ends.subarray(0, count), wasm: wasm.subarray(0, count) };
}
