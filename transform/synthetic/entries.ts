import { DW_AT, DW_ATE, DW_LLE, DW_OP, DW_TAG, WASM_LOCATION } from '../../src/read/dwarf/constants.js';
import type { WasmModule } from '../../src/read/wasm/module.js';
import { VALUE_SIZE, type ValueType } from '../../src/read/wasm/types.js';
import { globalNames, localNames, withoutParameters } from '../../src/read/wat/identifiers.js';
import { attribute } from '../../writer/attributes.js';
import type { DebugOutput } from '../../writer/debug-output.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import { writeLocationRange, writeRangeList } from '../../writer/lists.js';
import { SectionWriter } from '../../writer/section.js';
import type { SyntheticFunction } from './model.js';
import { type StackScope, stackScopes } from './stack-scopes.js';

const LANE_SIZES = { i8: 1, i16: 2, i32: 4, i64: 8, f32: 4, f64: 8 };

interface Slot {
  name: string;
  type: ValueType;
  /** The operands of `DW_OP_WASM_location`. */
  kind: number;
  index: number;
}

/** Writes the types, variables and functions of a synthetic unit, which is the only one in its output. */
export class Describer {
  private readonly types: Record<string, number> = {};

  constructor(
    private readonly out: DebugOutput,
    private readonly module: WasmModule,
  ) {
    for (const [name, size] of Object.entries({ ...LANE_SIZES, ref: VALUE_SIZE.ref })) {
      const type = this.entry(DW_TAG.base_type, name).number(DW_AT.byte_size, size);
      this.types[name] = type.number(DW_AT.encoding, name.startsWith('f') ? DW_ATE.float : DW_ATE.signed).write();
    }
    this.addVectorType();
  }

  addGlobals(): void {
    for (const [index, name] of globalNames(this.module).entries()) {
      const { type } = this.module.globals[index];
      this.addVariable(DW_TAG.variable, { name, type, kind: WASM_LOCATION.global, index });
    }
  }

  addFunction({ body, name, declaration }: SyntheticFunction, showsStack: boolean): void {
    const { module } = this;
    const { params, results } = module.signature(body.index);
    const entry = this.entry(DW_TAG.subprogram, withoutParameters(name)).flag(DW_AT.external).flag(DW_AT.prototyped);
    entry.add(attribute.address(DW_AT.low_pc, body.start));
    entry.number(DW_AT.high_pc, body.end - body.start);
    entry.number(DW_AT.decl_file, declaration.file).number(DW_AT.decl_line, declaration.line);
    if (results.length === 1 && results[0] !== 'ref') entry.reference(DW_AT.type, this.types[results[0]]);
    this.nest(entry, () => {
      const { types } = module.locals(body);
      for (const [index, name] of localNames(module, body).entries()) {
        const tag = index < params.length ? DW_TAG.formal_parameter : DW_TAG.variable;
        this.addVariable(tag, { name, type: types[index], kind: WASM_LOCATION.local, index });
      }
      if (showsStack) this.addStackSlot(stackScopes(module, body), 0);
    });
  }

  /** A union of the lane shapes, as debuggers show a vector register. */
  private addVectorType(): void {
    const members = Object.entries(LANE_SIZES).map(([lane, size]) => {
      const count = VALUE_SIZE.v128 / size;
      const array = this.entry(DW_TAG.array_type).flag(DW_AT.GNU_vector).reference(DW_AT.type, this.types[lane]);
      const type = this.nest(array, () => this.entry(DW_TAG.subrange_type).number(DW_AT.count, count).write());
      return this.entry(DW_TAG.member, `${lane}x${count}`).reference(DW_AT.type, type);
    });
    this.types.v128 = this.nest(this.entry(DW_TAG.union_type, 'v128').number(DW_AT.byte_size, VALUE_SIZE.v128), () => {
      for (const member of members) member.number(DW_AT.data_member_location, 0).write();
    });
  }

  private addStackSlot(scopes: StackScope['above'], index: number): void {
    for (const [type, { ranges, above }] of scopes) {
      const list = writeRangeList(this.out.lists('.debug_rnglists'), ranges, 0);
      this.nest(this.entry(DW_TAG.lexical_block).add(attribute.sectionOffset(DW_AT.ranges, list)), () => {
        this.addVariable(DW_TAG.variable, { name: `stack${index}`, type, kind: WASM_LOCATION.stack, index }, ranges);
        this.addStackSlot(above, index + 1);
      });
    }
  }

  /** A stack slot needs `ranges`: a location is followed only while the slot exists. */
  private addVariable(tag: number, { name, type, kind, index }: Slot, ranges?: number[]): void {
    const entry = this.entry(tag, name).reference(DW_AT.type, this.types[type]);
    // The bits of a reference are the engine's own business.
    if (type !== 'ref') {
      const location = new SectionWriter(8).u8(DW_OP.WASM_location).u8(kind).uleb(index).u8(DW_OP.stack_value);
      entry.add(attribute.location(ranges ? this.writeLocationList(location.view(), ranges) : location));
    }
    entry.write();
  }

  private writeLocationList(expression: Uint8Array, ranges: number[]): number {
    const section = this.out.lists('.debug_loclists');
    const offset = section.length;
    for (let i = 0; i < ranges.length; i += 2)
      writeLocationRange(section, ranges[i], ranges[i + 1])
        .uleb(expression.length)
        .bytes(expression);
    section.u8(DW_LLE.end_of_list);
    return offset;
  }

  private entry(tag: number, name?: string): EntryBuilder {
    return new EntryBuilder(this.out, tag).string(DW_AT.name, name);
  }

  private nest(parent: EntryBuilder, writeChildren: () => void): number {
    const offset = parent.write(true);
    writeChildren();
    this.out.info.u8(0);
    return offset;
  }
}
