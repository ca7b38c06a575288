import { NO_INSTRUCTION } from '../../src/map/packed.js';
import { OUTERMOST } from '../../src/map/parsed.js';
import type { CodeOffset } from '../../src/read/offsets.js';
import { lowerBound } from '../../src/read/search.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import { append, type Ranges } from '../ranges.js';
import { CodeMap } from './code-map.js';
import type { Instance, Part } from './instance.js';

/** One run of a Wasm function within a native one: the outermost, or a copy that the compiler inlined. */
export class Activation {
  readonly children: Activation[] = [];
  /** Its native code, with that of the functions inlined in it. */
  ranges: Ranges = [];
  /** In it, inlined code belongs to the call. */
  code!: CodeMap;
  readonly depth: number;

  constructor(
    readonly body: Body,
    readonly parent?: Activation,
    /** `NO_INSTRUCTION` where the map does not tell. */
    readonly call: CodeOffset = NO_INSTRUCTION,
  ) {
    this.depth = parent ? parent.depth + 1 : 0;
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
export class Layout {
  readonly outermost: Activation;
  /** The pieces, in address order. None is empty. */
  readonly starts: Float64Array;
  readonly ends: Float64Array;
  readonly wasm: Int32Array;
  /** For each piece; absent when nothing is inlined. */
  readonly owners?: Activation[];
  /** The activations of each part's `inlines`. */
  private readonly inlines = new Map<Part, Activation[]>();
  private count = 0;

  constructor(
    readonly instance: Instance,
    private readonly module: WasmModule,
  ) {
    const { parts, main } = instance;
    this.outermost = new Activation(module.body(main.index) as Body);
    const cuts = parts.map(({ source }) => source.inlines.flatMap(({ ranges }) => ranges).sort((a, b) => a - b));
    const capacity = parts.reduce((sum, { source }, i) => sum + source.offsets.wasm.length + cuts[i].length + 1, 0);
    const bounds = new Float64Array(2 * capacity);
    this.starts = bounds.subarray(0, capacity);
    this.ends = bounds.subarray(capacity);
    this.wasm = new Int32Array(capacity);
    let plain = cuts.every((offsets) => offsets.length === 0);
    for (const [i, part] of parts.entries()) plain = this.addPieces(part, cuts[i]) && plain;
    this.starts = this.starts.subarray(0, this.count);
    this.ends = this.ends.subarray(0, this.count);
    this.wasm = this.wasm.subarray(0, this.count);

    if (plain) {
      this.outermost.ranges = instance.ranges;
      this.outermost.code = new CodeMap(this);
    } else {
      this.owners = new Array(this.count).fill(this.outermost);
      for (const part of parts) this.paintInlines(part, this.owners);
      this.adoptStrays(this.owners);
      this.distribute(this.owners);
    }
  }

  ownerOf(piece: number): Activation {
    return this.owners ? this.owners[piece] : this.outermost;
  }

  /** The activation that a value's `inline` names. */
  activation(part: Part, inline: number): Activation | undefined {
    return inline === OUTERMOST ? this.outermost : this.inlines.get(part)?.[inline];
  }

  /** Adds a part's pairs, split again at `cuts`. Returns whether they all lie in the function's own body. */
  private addPieces({ offset, source }: Part, cuts: number[]): boolean {
    const { native, wasm } = source.offsets;
    const { start: bodyStart, end: bodyEnd } = this.outermost.body;
    let own = true;
    let count = this.count;
    for (let pair = -1, cut = 0, from = 0; pair < native.length; pair++) {
      const to = pair + 1 < native.length ? native[pair + 1] : source.size;
      const instruction = pair < 0 ? NO_INSTRUCTION : wasm[pair];
      if (instruction >= bodyEnd || (instruction < bodyStart && instruction !== NO_INSTRUCTION)) own = false;
      while (from < to) {
        while (cut < cuts.length && cuts[cut] <= from) cut++;
        this.starts[count] = offset + from;
        from = cut < cuts.length ? Math.min(to, cuts[cut]) : to;
        this.ends[count] = offset + from;
        this.wasm[count++] = instruction;
      }
    }
    this.count = count;
    return own;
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
      owner.code = new CodeMap({
        starts: new Float64Array(starts),
        ends: new Float64Array(ends),
        wasm: new Int32Array(wasm),
      });
    }
  }
}
