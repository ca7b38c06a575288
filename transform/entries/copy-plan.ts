import { type Abbreviation, MAX_NAME } from '../../src/read/dwarf/abbreviations.js';
import { DW_AT, DW_FORM, DW_TAG } from '../../src/read/dwarf/constants.js';
import { classOf } from '../../src/read/dwarf/forms.js';
import { type AbbreviationWriter, encodeAbbreviation } from '../../writer/abbreviations.js';
import type { Attribute } from '../../writer/attributes.js';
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

/** An abbreviation of the output: the copied attributes, then `added`. */
interface OutputAbbreviation {
  hasChildren: boolean;
  /** Flat: a name and a form for each. */
  added: number[];
  encoded: string;
  /** The table in which it was last used, of which a JIT has one for each function, and its code there. */
  table: AbbreviationWriter | undefined;
  code: number;
}

function fits(
  { hasChildren, added }: OutputAbbreviation,
  children: boolean,
  attributes: readonly Attribute[],
): boolean {
  if (hasChildren !== children || added.length !== 2 * attributes.length) return false;
  for (let i = 0; i < attributes.length; i++) {
    if (added[2 * i] !== attributes[i].name || added[2 * i + 1] !== attributes[i].form) return false;
  }
  return true;
}

/** How to copy the entries of one abbreviation, worked out once. */
export class CopyPlan {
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
  private readonly specs: number[] = [];
  private readonly outputs: OutputAbbreviation[] = [];
  private cachedWithoutType: CopyPlan | undefined = undefined;
  private cachedWithoutConstant: CopyPlan | undefined = undefined;

  static of(abbreviation: Abbreviation): CopyPlan {
    abbreviation.plan ??= new CopyPlan(abbreviation);
    return abbreviation.plan as CopyPlan;
  }

  /** The plan for an entry whose `DW_AT_const_value` is not to be copied. */
  get withoutConstant(): CopyPlan {
    this.cachedWithoutConstant ??= new CopyPlan(this.abbreviation, DW_AT.const_value);
    return this.cachedWithoutConstant;
  }

  /** The same for an entry that gets another `DW_AT_type`. */
  get withoutType(): CopyPlan {
    this.cachedWithoutType ??= new CopyPlan(this.abbreviation, DW_AT.type);
    return this.cachedWithoutType;
  }

  private constructor(
    private readonly abbreviation: Abbreviation,
    omitted?: number,
  ) {
    const { tag, specs } = abbreviation;
    const has = (name: number): boolean => abbreviation.slotOf(name) >= 0;
    const isRoot = abbreviation.isUnit === true;
    this.tag = isRoot ? DW_TAG.compile_unit : tag;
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

  codeIn(table: AbbreviationWriter, hasChildren: boolean, attributes: readonly Attribute[]): number {
    const { outputs } = this;
    let at = 0;
    while (at < outputs.length && !fits(outputs[at], hasChildren, attributes)) at++;
    if (at === outputs.length) {
      const added = attributes.flatMap(({ name, form }) => [name, form]);
      const encoded = encodeAbbreviation(this.tag, hasChildren, [...this.specs, ...added]);
      outputs.push({ hasChildren, added, encoded, table: undefined, code: 0 });
    }
    const output = outputs[at];
    if (output.table !== table) [output.table, output.code] = [table, table.codeFor(output.encoded)];
    return output.code;
  }
}
