import { NO_INSTRUCTION } from '../../map/packed.js';
import { type NativeCode, OUTERMOST, type ParsedFunction, type ParsedMap, type ParsedStub } from '../../map/parsed.js';
import type { Place } from '../../map/place.js';
import { REGISTERS } from '../../map/registers.js';
import type { Architecture } from '../../map/types.js';
import { Cursor } from '../../read/cursor.js';
import { hex } from '../../read/errors.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { Addresses } from '../dump/addresses.js';
import { expressionText } from '../expression-text.js';
import { signed } from '../text.js';

/** Spells a map with one fact on each line, in the stable dump's notation. */
export class MapText {
  private readonly bodies: Addresses;
  private readonly registers: readonly string[];

  constructor(
    private readonly map: ParsedMap,
    module: WasmModule,
  ) {
    const bodies = module.bodies.map(({ index, start, end }) => ({
      name: module.functionName(index),
      address: start,
      size: end - start,
    }));
    this.bodies = new Addresses(bodies, true);
    this.registers = REGISTERS[map.arch].names;
  }

  *document(): Generator<string> {
    const { arch, context, memories, globals, abiResults } = this.map;
    yield `map ${arch}`;
    if (context) yield `  context ${this.place(context)}`;
    for (const [index, base] of memories.entries()) if (base) yield `  memory ${index} at ${this.place(base)}`;
    for (const [index, place] of globals) yield `  global ${index} ${this.place(place)}`;
    if (abiResults.length > 0) yield `  results as in C: ${abiResults.toSorted().join(' ')}`;
  }

  *function(code: ParsedFunction, label: string): Generator<string> {
    const { offsets, values, inlines } = code;
    const range = (from: number, to: number): string => `[${label}+${hex(from)}, ${label}+${hex(to)})`;
    for (const [i, wasm] of offsets.wasm.entries())
      yield `  ${label}+${hex(offsets.native[i])} ${wasm === NO_INSTRUCTION ? 'no instruction' : `wasm ${this.bodies.text(wasm)}`}`;
    for (const { kind, index, inline, type, from, to, place } of values) {
      const subject = [kind, kind !== 'context' && `${index}`, type, inline !== OUTERMOST && `of inline ${inline}`];
      yield `  ${range(from, to)} ${subject.filter(Boolean).join(' ')} ${this.place(place)}`;
    }
    for (const [position, { function: callee, call, ranges, parent }] of inlines.entries()) {
      yield `  inline ${position}: function ${callee}, called at wasm ${this.bodies.text(call)}${parent === OUTERMOST ? '' : ` in inline ${parent}`}`;
      for (let i = 0; i < ranges.length; i += 2) yield `    ${range(ranges[i], ranges[i + 1])}`;
    }
    yield* this.unwinding(code, label);
  }

  *stub(code: ParsedStub, label: string): Generator<string> {
    if (code.forwards) yield '  forwards';
    yield* this.unwinding(code, label);
  }

  private *unwinding({ frame, clobbered }: NativeCode, label: string): Generator<string> {
    const { registers } = this;
    for (const { from, cfaRegister, cfaOffset, saved } of frame) {
      const stored = saved
        .toSorted(([a], [b]) => a - b)
        .map(([register, offset]) => ` ${registers[register]}=[cfa${signed(offset)}]`);
      yield `  ${label}+${hex(from)} cfa=${registers[cfaRegister]}${signed(cfaOffset)}${stored.join('')}`;
    }
    if (clobbered.length > 0)
      yield `  clobbered ${clobbered
        .toSorted((a, b) => a - b)
        .map((register) => registers[register])
        .join(' ')}`;
  }

  private place({ kind, number, operand, size, bits, raw }: Place): string {
    if (raw)
      return `(${expressionText(new Cursor(raw.bytes, 'expression'), { arch: this.map.arch as Architecture, stable: true })})`;
    if (kind === 'register') return this.registers[number];
    if (kind === 'constant' || kind === 'address') return `${kind} ${hex(bits)}`;
    if (!operand) return kind;
    const sum = this.place(operand) + (number === 0 ? '' : signed(number));
    return kind === 'add' ? sum : `[${sum}]${size ? `:${size}` : ''}`;
  }
}
