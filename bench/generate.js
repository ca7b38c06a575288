// Makes modules of any size, with the DWARF 4 that an optimizing C compiler would give them.
import { DW_AT, DW_ATE, DW_FORM, DW_LANG, DW_LNE, DW_LNS, DW_OP, DW_TAG } from '../dist/src/read/dwarf/constants.js';
import { OP } from '../dist/src/read/wasm/instructions.js';
import { SECTION } from '../dist/src/read/wasm/sections.js';
import { AbbreviationWriter, Shape } from '../dist/writer/abbreviations.js';
import { ByteWriter } from '../dist/writer/bytes.js';

const LOCALS = 8;
const STATEMENTS_PER_BLOCK = 8;
const MEMBERS = 6;
const I32 = 0x7f;
const I32_ADD = 0x6a;
const I32_CONST = 0x41;
const LINE_HEADER = [1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const STATEMENT_SIZE = 7;
/** The special opcode, under that header, for one statement and no line. */
const NEXT_STATEMENT = 13 + STATEMENT_SIZE;

const { strp, ref4, data1, data4, addr, sec_offset: offset, exprloc } = DW_FORM;
const [NAME, TYPE, CODE] = [
  [DW_AT.name, strp],
  [DW_AT.type, ref4],
  [DW_AT.low_pc, addr, DW_AT.high_pc, data4],
];
const SHAPES = {
  unit: new Shape(DW_TAG.compile_unit, true, [
    ...NAME,
    DW_AT.language,
    data1,
    DW_AT.stmt_list,
    offset,
    DW_AT.low_pc,
    addr,
  ]),
  int: new Shape(DW_TAG.base_type, false, [...NAME, DW_AT.byte_size, data1, DW_AT.encoding, data1]),
  pointer: new Shape(DW_TAG.pointer_type, false, TYPE),
  structure: new Shape(DW_TAG.structure_type, true, [...NAME, DW_AT.byte_size, data1]),
  member: new Shape(DW_TAG.member, false, [...NAME, ...TYPE, DW_AT.data_member_location, data1]),
  global: new Shape(DW_TAG.variable, false, [...NAME, ...TYPE, DW_AT.location, exprloc]),
  function: new Shape(DW_TAG.subprogram, true, [...NAME, ...CODE]),
  block: new Shape(DW_TAG.lexical_block, true, CODE),
  local: new Shape(DW_TAG.variable, false, [...NAME, ...TYPE, DW_AT.location, offset]),
};

const localOf = (statement) => 1 + (statement % (LOCALS - 1));

class Generator {
  sections = Object.fromEntries(['info', 'abbrev', 'str', 'line', 'loc'].map((name) => [name, new ByteWriter()]));
  abbreviations = new AbbreviationWriter(this.sections.abbrev);
  code = new ByteWriter();
  strings = new Map();
  functionCount = 0;

  entry(shape, name) {
    const { info, str } = this.sections;
    info.uleb(this.abbreviations.codeOf(shape));
    if (name === undefined) return info;
    if (!this.strings.has(name)) {
      this.strings.set(name, str.length);
      str.cString(name);
    }
    return info.u32(this.strings.get(name));
  }

  unit(name, { functions, statements }) {
    const { info, line } = this.sections;
    const unitStart = info.length;
    const here = () => info.length - unitStart;
    const unit = info.beginLength();
    info.u16(4).u32(0).u8(4);
    this.entry(SHAPES.unit, name).u8(DW_LANG.C11).u32(line.length).u32(0);
    const table = line.beginLength();
    const header = line.u16(4).beginLength();
    line.bytes(LINE_HEADER).u8(0).cString(name).bytes([0, 0, 0, 0]).endLength(header);
    const int = here();
    this.entry(SHAPES.int, 'int').u8(4).u8(DW_ATE.signed);
    let pointer = int;
    for (let position = 0; position < functions; position++) {
      const id = this.functionCount++;
      if (position % 2 === 0) {
        const structure = here();
        this.entry(SHAPES.structure, `record_${id}`).u8(4 * MEMBERS);
        for (let i = 0; i < MEMBERS; i++)
          this.entry(SHAPES.member, `field_${i}`)
            .u32(i ? int : pointer)
            .u8(4 * i);
        info.u8(0);
        pointer = here();
        this.entry(SHAPES.pointer).u32(structure);
        this.entry(SHAPES.global, `state_${id}`)
          .u32(structure)
          .u8(5)
          .u8(DW_OP.addr)
          .u32(1024 + 4 * MEMBERS * id);
      }
      this.function(`work_${id}`, statements, [int, int, pointer]);
    }
    info.u8(0).endLength(unit);
    line.endLength(table);
  }

  function(name, statements, types) {
    const { code } = this;
    const { info, line } = this.sections;
    const size = 3 + statements * STATEMENT_SIZE + 1;
    const start = code.uleb(size).length;
    const first = code.bytes([1, LOCALS - 1, I32]).length;
    line.bytes([0, 5, DW_LNE.set_address]).u32(first).u8(DW_LNS.set_prologue_end);
    for (let i = 0; i < statements; i++) {
      code.bytes([OP.localGet, 0, I32_CONST, i % 64, I32_ADD, OP.localSet, localOf(i)]);
      line.bytes([DW_LNS.set_column, 3 + (i % 9), DW_LNS.advance_line, 1, i ? NEXT_STATEMENT : DW_LNS.copy]);
    }
    code.u8(OP.end);
    line.bytes([DW_LNS.advance_pc, STATEMENT_SIZE + 1, 0, 1, DW_LNE.end_sequence]);
    this.entry(SHAPES.function, name).u32(start).u32(size);
    for (let i = 0; i + STATEMENTS_PER_BLOCK <= statements; i += STATEMENTS_PER_BLOCK) this.block(first, i, types);
    info.u8(0);
  }

  /** A variable that is assigned three times, each time to another local. */
  block(first, statement, types) {
    const { info, loc } = this.sections;
    const at = (step) => first + (statement + step) * STATEMENT_SIZE;
    this.entry(SHAPES.block)
      .u32(at(0))
      .u32(at(STATEMENTS_PER_BLOCK) - at(0));
    this.entry(SHAPES.local, `value_${statement % 997}`)
      .u32(types[statement % types.length])
      .u32(loc.length);
    info.u8(0);
    for (const step of [1, 3, 5]) {
      loc
        .u32(at(step))
        .u32(at(step + 2))
        .u16(4);
      loc.bytes([DW_OP.WASM_location, 0, localOf(statement + step - 1), DW_OP.stack_value]);
    }
    loc.u32(0).u32(0);
  }
}

/** `shape` gives the number of `units`, the `functions` in each, and the `statements` in each of those. */
export function generateModule(shape) {
  const generator = new Generator();
  const count = shape.units * shape.functions;
  generator.code.uleb(count);
  for (let unit = 0; unit < shape.units; unit++) generator.unit(`unit_${unit}.c`, shape);
  const file = new ByteWriter().bytes([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0]);
  const section = (id, ...parts) => {
    file.u8(id).uleb(parts.reduce((size, { length }) => size + length, 0));
    for (const part of parts) file.bytes(part);
  };
  section(SECTION.type, [1, 0x60, 1, I32, 0]);
  section(SECTION.function, new ByteWriter().uleb(count).view(), new Uint8Array(count));
  section(SECTION.memory, [1, 0, 100]);
  section(SECTION.code, generator.code.view());
  const codeEnd = file.length;
  for (const [name, contents] of Object.entries(generator.sections)) {
    section(SECTION.custom, [7 + name.length], new TextEncoder().encode(`.debug_${name}`), contents.view());
  }
  return { bytes: file.view(), dwarfSize: file.length - codeEnd };
}
