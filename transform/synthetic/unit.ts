import { DW_ATE, DW_LANG, DW_OP, WASM_LOCATION } from '../../src/read/dwarf/constants.js';
import { Dwarf } from '../../src/read/dwarf/dwarf.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import type { WasmModule } from '../../src/read/wasm/module.js';
import type { ValueType } from '../../src/read/wasm/types.js';
import { globalNames, localNames } from '../../src/read/wat/identifiers.js';
import { ByteWriter } from '../../writer/bytes.js';
import { EntryWriter, type Values } from './entry-writer.js';
import { LineProgram } from './line-program.js';
import type { SyntheticFunction, SyntheticUnit } from './model.js';
import { type StackScope, stackScopes } from './stack-scopes.js';

type Types = Record<ValueType, { reference: number }>;
type Described = Omit<SyntheticFunction, 'rows'>;

/** A `v128` is a union of its lane shapes, as debuggers show a vector register. */
function addTypes(out: EntryWriter): Types {
  const scalar = (name: string): Types['i32'] => {
    const encoding = name.startsWith('f') ? DW_ATE.float : DW_ATE.signed;
    return out.add('base_type', { name, encoding, byte_size: Number(name.slice(1)) / 8 });
  };
  const lanes = Object.fromEntries(['i8', 'i16', 'i32', 'i64', 'f32', 'f64'].map((name) => [name, scalar(name)]));
  const members = Object.entries(lanes).map(([name, type]) => {
    const count = 128 / Number(name.slice(1));
    const array = out.add('array_type', { type, GNU_vector: true }, () => out.add('subrange_type', { count }));
    return { name: `${name}x${count}`, type: array };
  });
  const v128 = out.add('union_type', { name: 'v128', byte_size: 16 }, () => {
    for (const member of members) out.add('member', member);
  });
  const { i32, i64, f32, f64 } = lanes;
  return {
    i32,
    i64,
    f32,
    f64,
    v128,
    ref: out.add('base_type', { name: 'ref', encoding: DW_ATE.unsigned, byte_size: 8 }),
  };
}

/** Writes the variables and functions of a unit. */
class Describer {
  private readonly types: Types;

  constructor(
    private readonly out: EntryWriter,
    private readonly module: WasmModule,
  ) {
    this.types = addTypes(out);
  }

  addGlobals(): void {
    for (const [index, name] of globalNames(this.module).entries()) {
      this.out.add('variable', this.variable(name, this.module.globals[index].type, WASM_LOCATION.global, index));
    }
  }

  addFunction({ body, name, declaration }: Described, showsStack: boolean): void {
    const { out, module } = this;
    const { params, results } = module.signature(body.index);
    const type = results.length === 1 && results[0] !== 'ref' ? this.types[results[0]] : undefined;
    const code = { low_pc: { address: body.start }, high_pc: body.end - body.start };
    const place = { decl_file: declaration.file, decl_line: declaration.line };
    out.add('subprogram', { name, ...code, ...place, type, prototyped: true, external: true }, () => {
      const { types } = module.locals(body);
      for (const [index, local] of localNames(module, body).entries()) {
        const tag = index < params.length ? 'formal_parameter' : 'variable';
        out.add(tag, this.variable(local, types[index], WASM_LOCATION.local, index));
      }
      if (showsStack) this.addSlot(stackScopes(module, body), 0);
    });
  }

  private addSlot(scopes: StackScope['above'], slot: number): void {
    for (const [type, { ranges, above }] of scopes) {
      this.out.add('lexical_block', { ranges: { ranges } }, () => {
        this.out.add('variable', this.variable(`stack${slot}`, type, WASM_LOCATION.stack, slot));
        this.addSlot(above, slot + 1);
      });
    }
  }

  /** A reference has no location: its bits are the engine's own business. */
  private variable(name: string, type: ValueType, kind: number, index: number): Values {
    const location = new ByteWriter(8).u8(DW_OP.WASM_location).u8(kind).uleb(index).u8(DW_OP.stack_value).view();
    return { name, type: this.types[type], location: type === 'ref' ? undefined : location };
  }
}

/** Ordinary Wasm DWARF for code that has none, so that nothing downstream needs a special case. */
export function synthesize(module: WasmModule, { producer, files, functions, showsStack }: SyntheticUnit): Unit[] {
  const lines = new LineProgram(files);
  const described: Described[] = [];
  for (const next of functions) {
    lines.add(next);
    described.push({ body: next.body, name: next.name, declaration: next.declaration });
  }
  if (described.length === 0) return [];
  const name = files[described[described.length - 1].declaration.file].path;
  const ranges = described.flatMap(({ body }) => [body.start, body.end]);
  const out = new EntryWriter();
  const root = { producer, name, language: DW_LANG.C99, stmt_list: { section: 0 }, ranges: { ranges } };
  out.add('compile_unit', root, () => {
    const describer = new Describer(out, module);
    describer.addGlobals();
    for (const next of described) describer.addFunction(next, showsStack);
  });
  return new Dwarf(out.sections().set('.debug_line', lines.finish())).units;
}
