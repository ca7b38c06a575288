import { type Abbreviation, MAX_NAME } from '../../src/read/dwarf/abbreviations.js';
import { DW_AT, DW_FORM, DW_TAG } from '../../src/read/dwarf/constants.js';
import { classOf } from '../../src/read/dwarf/forms.js';
import { type AbbreviationWriter, encodeAbbreviation } from '../../writer/abbreviations.js';
import { isFollowed } from '../source/cycles.js';
import { isAggregateTag, isPointerTag } from '../source/types.js';

/** What the copier does with one attribute. */
export const ACTION = {
  bytes: 0,
  string: 1,
  localReference: 2,
  reference: 3,
  file: 4,
  expression: 5,
  drop: 6,
} as const;

/** Attributes that the caller adds after the copied ones. It writes their values in this order. */
export const EXTRA = {
  childless: 1 << 0,
  root: 1 << 1,
  lowPc: 1 << 2,
  highPc: 1 << 3,
  ranges: 1 << 4,
  returnPc: 1 << 5,
  frameBase: 1 << 6,
  noCall: 1 << 7,
  allCalls: 1 << 8,
  inlined: 1 << 9,
  locationExpression: 1 << 10,
  locationList: 1 << 11,
  byteSize: 1 << 12,
  linkageName: 1 << 13,
  /** Children follow, although the input's entry has none. */
  children: 1 << 14,
  macros: 1 << 15,
  specification: 1 << 16,
} as const;

const { strp, sec_offset: offset } = DW_FORM;
const EXTRA_SPECS: [number, number[]][] = [
  [EXTRA.root, [DW_AT.producer, strp, DW_AT.name, strp, DW_AT.comp_dir, strp, DW_AT.stmt_list, offset]],
  [EXTRA.lowPc, [DW_AT.low_pc, DW_FORM.addr]],
  [EXTRA.highPc, [DW_AT.high_pc, DW_FORM.udata]],
  [EXTRA.ranges, [DW_AT.ranges, offset]],
  [EXTRA.returnPc, [DW_AT.call_return_pc, DW_FORM.addr]],
  [EXTRA.frameBase, [DW_AT.frame_base, DW_FORM.exprloc]],
  [EXTRA.noCall, [DW_AT.calling_convention, DW_FORM.data1]],
  [EXTRA.allCalls, [DW_AT.call_all_calls, DW_FORM.flag_present]],
  [EXTRA.inlined, [DW_AT.inline, DW_FORM.data1]],
  [EXTRA.locationExpression, [DW_AT.location, DW_FORM.exprloc]],
  [EXTRA.locationList, [DW_AT.location, offset]],
  [EXTRA.byteSize, [DW_AT.byte_size, DW_FORM.data1]],
  [EXTRA.linkageName, [DW_AT.linkage_name, strp]],
  [EXTRA.macros, [DW_AT.macros, offset]],
  [EXTRA.specification, [DW_AT.specification, DW_FORM.ref4]],
];

function named(...names: (keyof typeof DW_AT)[]): Set<number> {
  return new Set(names.map((name) => DW_AT[name]));
}

/** These describe Wasm code or the input's layout. Whoever writes the entry gives their native counterparts. */
const REPLACED = named(
  ...(['sibling', 'low_pc', 'high_pc', 'ranges', 'entry_pc', 'location', 'frame_base'] as const),
  ...(['call_return_pc', 'call_pc', 'call_target', 'GNU_call_site_target', 'GNU_locviews', 'GNU_entry_view'] as const),
  ...(['call_all_calls', 'call_all_source_calls', 'call_all_tail_calls'] as const),
  ...(['GNU_all_call_sites', 'GNU_all_source_call_sites', 'GNU_all_tail_call_sites'] as const),
);
const REPLACED_IN_ROOT = named(
  ...(['producer', 'name', 'comp_dir', 'stmt_list', 'macro_info', 'macros', 'GNU_macros'] as const),
  ...(['str_offsets_base', 'addr_base', 'rnglists_base', 'loclists_base', 'GNU_addr_base', 'GNU_ranges_base'] as const),
  ...(['dwo_name', 'GNU_dwo_name', 'GNU_dwo_id', 'GNU_pubnames', 'GNU_pubtypes'] as const),
);
const REPLACED_IN_FUNCTION = named('calling_convention', 'linkage_name', 'MIPS_linkage_name');
const FILES = named('decl_file', 'call_file');
/** Before DWARF 4, expressions had the block forms. These attributes' blocks are data. */
const DATA_BLOCKS = named('const_value', 'discr_list', 'discr_value', 'default_value');
const FIRST_VENDOR_ATTRIBUTE = 0x2000;

function actionFor(name: number, form: number): number {
  if (name > MAX_NAME) return ACTION.drop;
  switch (classOf(form)) {
    case 'string':
      return form === DW_FORM.string ? ACTION.bytes : ACTION.string;
    case 'reference':
      return form === DW_FORM.ref_addr || form === DW_FORM.ref_sig8 ? ACTION.reference : ACTION.localReference;
    case 'constant':
      return FILES.has(name) ? ACTION.file : ACTION.bytes;
    case 'flag':
      return ACTION.bytes;
    case 'block':
      return DATA_BLOCKS.has(name) || name >= FIRST_VENDOR_ATTRIBUTE ? ACTION.bytes : ACTION.expression;
    case 'expression':
      return name >= FIRST_VENDOR_ATTRIBUTE ? ACTION.drop : ACTION.expression;
    default:
      return ACTION.drop;
  }
}

const OUTPUT_FORMS = [0, DW_FORM.strp, DW_FORM.ref4, DW_FORM.ref4, DW_FORM.udata, DW_FORM.exprloc];

/** How to copy the entries of one abbreviation, worked out once. */
export class Plan {
  /** Flat: an action, its slot, and for `bytes` the last slot of the run that is copied whole. */
  readonly steps: number[] = [];
  readonly typeSlot: number;
  readonly originSlot: number;
  /** By slot: whether it is a reference that must not lead in circles. */
  readonly followed: boolean[];
  readonly hasCode: boolean;
  readonly hasLocation: boolean;
  readonly hasConstant: boolean;
  readonly isDeclaration: boolean;
  /** Whether it is a variable that the compiler made, such as an array's bound, and no constant. */
  readonly mayBeBound: boolean;
  /** Whether it is a class with a virtual table, or a virtual base. */
  readonly isVirtual: boolean;
  /** Whether it is a class with no name, as a lambda's is. */
  readonly isClosure: boolean;
  private readonly tag: number;
  private readonly hasChildren: boolean;
  private readonly specs: number[] = [];
  /** By set of extras. They outlast the table, of which a JIT has one for each function. */
  private readonly encodings = new Map<number, string>();
  private cachedWithoutConstant: Plan | undefined = undefined;
  private table?: AbbreviationWriter;
  /** Flat: a set of extras and its abbreviation code in `table`. */
  private codes: number[] = [];

  static of(abbreviation: Abbreviation): Plan {
    abbreviation.plan ??= new Plan(abbreviation);
    return abbreviation.plan as Plan;
  }

  /** The plan for an entry whose `DW_AT_const_value` is not to be copied. */
  get withoutConstant(): Plan {
    this.cachedWithoutConstant ??= new Plan(this.abbreviation, DW_AT.const_value);
    return this.cachedWithoutConstant;
  }

  private constructor(
    private readonly abbreviation: Abbreviation,
    omitted?: number,
  ) {
    const { tag, specs } = abbreviation;
    const has = (name: number): boolean => abbreviation.slotOf(name) >= 0;
    const isRoot = abbreviation.isUnit === true;
    this.tag = isRoot ? DW_TAG.compile_unit : tag;
    this.hasChildren = isRoot || abbreviation.hasChildren;
    this.hasCode = has(DW_AT.low_pc) || has(DW_AT.ranges);
    this.hasLocation = has(DW_AT.location);
    this.hasConstant = has(DW_AT.const_value);
    this.isDeclaration = has(DW_AT.declaration);
    this.mayBeBound = tag === DW_TAG.variable && has(DW_AT.artificial) && !has(DW_AT.const_value);
    this.isVirtual =
      tag === DW_TAG.inheritance ? has(DW_AT.virtuality) : isAggregateTag(tag) && has(DW_AT.containing_type);
    this.isClosure = tag === DW_TAG.class_type && !has(DW_AT.name);
    this.typeSlot = abbreviation.slotOf(DW_AT.type);
    this.originSlot = Math.max(abbreviation.slotOf(DW_AT.abstract_origin), abbreviation.slotOf(DW_AT.specification));
    this.followed = specs.map(({ name }) => isFollowed(tag, name));
    this.table = undefined;
    specs.forEach(({ name, form, implicit }, slot) => {
      const replaced =
        REPLACED.has(name) ||
        name === omitted ||
        (isRoot && REPLACED_IN_ROOT.has(name)) ||
        (tag === DW_TAG.subprogram && this.hasCode && REPLACED_IN_FUNCTION.has(name)) ||
        // LLDB would make room for an 8-byte virtual table pointer. GDB goes by `DW_AT_vtable_elem_location`.
        (tag === DW_TAG.subprogram && name === DW_AT.virtuality) ||
        (isPointerTag(tag) && name === DW_AT.byte_size);
      if (replaced || abbreviation.slotOf(name) !== slot) return;
      const action = actionFor(name, form);
      const { steps } = this;
      if (action === ACTION.bytes && steps.at(-3) === ACTION.bytes && steps.at(-1) === slot - 1)
        steps[steps.length - 1] = slot;
      else steps.push(action, slot, slot);
      if (action !== ACTION.drop) this.specs.push(name, OUTPUT_FORMS[action] || form);
      if (action === ACTION.bytes && form === DW_FORM.implicit_const) this.specs.push(implicit);
    });
  }

  codeIn(table: AbbreviationWriter, extras: number): number {
    if (table !== this.table) {
      this.table = table;
      this.codes = [];
    }
    const { codes } = this;
    for (let i = 0; i < codes.length; i += 2) if (codes[i] === extras) return codes[i + 1];
    const code = table.codeFor(this.encodings.get(extras) ?? this.encode(extras));
    codes.push(extras, code);
    return code;
  }

  private encode(extras: number): string {
    const added = EXTRA_SPECS.flatMap(([bit, specs]) => (extras & bit ? specs : []));
    const hasChildren = extras & EXTRA.children ? true : this.hasChildren && (extras & EXTRA.childless) === 0;
    const encoded = encodeAbbreviation(this.tag, hasChildren, [...this.specs, ...added]);
    this.encodings.set(extras, encoded);
    return encoded;
  }
}
