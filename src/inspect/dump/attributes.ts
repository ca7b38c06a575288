import { Cursor } from '../../read/cursor.js';
import { DW_AT, DW_ATE, DW_CC, DW_FORM, DW_LANG } from '../../read/dwarf/constants.js';
import type { Attribute, Entry } from '../../read/dwarf/entry.js';
import { classOf } from '../../read/dwarf/forms.js';
import { filePath } from '../../read/dwarf/line-header.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { hex, tolerate } from '../../read/errors.js';
import { expressionText } from '../expression-text.js';
import { bytesText, constantText, speller } from '../spelling.js';
import type { Addresses } from './addresses.js';
import { Labels } from './labels.js';
import type { Dump, DumpAttribute } from './types.js';

type Value = DumpAttribute['value'];

const attributeName = speller('DW_AT', DW_AT);
const formName = speller('DW_FORM', DW_FORM);
const attributeSet = (...names: (keyof typeof DW_AT)[]): Set<number> => new Set(names.map((name) => DW_AT[name]));

/** These say where or how things are stored, or are hashes of everything. */
const UNSTABLE = attributeSet(
  ...(['sibling', 'stmt_list', 'macro_info', 'macros', 'GNU_macros', 'GNU_dwo_id', 'GNU_pubnames'] as const),
  ...(['str_offsets_base', 'addr_base', 'rnglists_base', 'loclists_base', 'GNU_addr_base', 'GNU_ranges_base'] as const),
);
const EXPRESSIONS = attributeSet(
  ...(['location', 'frame_base', 'data_member_location', 'vtable_elem_location', 'string_length'] as const),
  ...(['static_link', 'use_location', 'return_addr', 'data_location', 'count', 'upper_bound', 'lower_bound'] as const),
  ...(['GNU_call_site_value', 'GNU_call_site_target'] as const),
);
const EXTENT = attributeSet('low_pc', 'high_pc', 'ranges');
const FILES = attributeSet('decl_file', 'call_file');
/** The address after a call may be one past the function's end. */
const END_ADDRESSES = attributeSet('high_pc', 'call_return_pc');

const ENUMERATIONS: Record<number, ((value: number) => string) | undefined> = {
  [DW_AT.language]: speller('DW_LANG', DW_LANG),
  [DW_AT.APPLE_runtime_class]: speller('DW_LANG', DW_LANG),
  [DW_AT.encoding]: speller('DW_ATE', DW_ATE),
  [DW_AT.calling_convention]: speller('DW_CC', { ...DW_CC, LLVM_Swift: 0xc8 }),
  [DW_AT.accessibility]: speller('DW_ACCESS', { public: 1, protected: 2, private: 3 }),
  [DW_AT.virtuality]: speller('DW_VIRTUALITY', { none: 0, virtual: 1, pure_virtual: 2 }),
  [DW_AT.inline]: speller('DW_INL', { not_inlined: 0, inlined: 1, declared_not_inlined: 2, declared_inlined: 3 }),
};

function isList(unit: Unit, { name, form }: Attribute): boolean {
  const isOffset = classOf(form) === 'sectionOffset';
  if (name === DW_AT.location || name === DW_AT.frame_base) {
    return isOffset || (unit.version < 4 && classOf(form) === 'constant');
  }
  return isOffset && EXPRESSIONS.has(name);
}

const needsModule = (unit: Unit, attribute: Attribute): boolean =>
  classOf(attribute.form) === 'address' || EXTENT.has(attribute.name) || isList(unit, attribute);

/** Turns entries' attributes into text. */
export class AttributePrinter {
  readonly labels: Labels = new Labels();
  private readonly stable: boolean;

  constructor(
    private readonly addresses: Addresses,
    private readonly file: Pick<Dump, 'arch' | 'format'>,
    private readonly damage: string[],
  ) {
    this.stable = addresses.stable;
  }

  /** A damaged attribute costs only itself. */
  print(entry: Entry, only?: number): DumpAttribute[] {
    const printed: DumpAttribute[] = [];
    for (const attribute of this.choose(entry)) {
      if (only !== undefined && attribute.name !== only) continue;
      const result: DumpAttribute = { name: attributeName(attribute.name), value: '(damaged)' };
      if (!this.stable) result.form = formName(attribute.form);
      tolerate(
        () => this.fill(result, entry, attribute),
        (error) => this.damage.push(error.message),
      );
      printed.push(result);
    }
    return printed;
  }

  /** A stable dump has one `DW_AT_ranges` for each way to give an extent, and sorts attributes by number. */
  private choose(entry: Entry): Attribute[] {
    const attributes = entry.attributes();
    if (!this.stable) return attributes;
    const extent = attributes.find(({ name }) => name === DW_AT.ranges || name === DW_AT.high_pc);
    const kept = attributes.filter(({ name }) => !UNSTABLE.has(name) && !(extent && EXTENT.has(name)));
    if (extent) kept.push({ ...extent, name: DW_AT.ranges });
    return kept.sort((a, b) => Number(b.name === DW_AT.name) - Number(a.name === DW_AT.name) || a.name - b.name);
  }

  private fill(result: DumpAttribute, entry: Entry, attribute: Attribute): void {
    const { unit } = entry;
    if (this.file.format === 'split' && needsModule(unit, attribute)) {
      result.value = '(in the module)';
      return;
    }
    if (classOf(attribute.form) !== 'reference') {
      result.value = this.listValue(entry, attribute) ?? this.singleValue(entry, attribute);
      return;
    }
    const target = unit.reference(attribute.form, attribute.value, attribute.start);
    if (!this.stable) result.target = target.offset;
    // A sibling reference may lead to the mark that ends a list of children.
    result.value = attribute.name === DW_AT.sibling ? '' : this.labels.reference(target, unit);
  }

  private listValue(entry: Entry, attribute: Attribute): Value | undefined {
    const { unit } = entry;
    if (attribute.name === DW_AT.ranges) {
      const ranges = entry.ranges();
      return this.addresses.spans(
        Array.from({ length: ranges.length / 2 }, (_, i) => ({ from: ranges[2 * i], to: ranges[2 * i + 1] })),
      );
    }
    if (!isList(unit, attribute)) return undefined;
    const spans = entry.locations(attribute.name).map(({ from, to, bytes, start, end }) => {
      return { from, to, expression: this.expression(unit, new Cursor(bytes, 'location list', start, end)) };
    });
    return this.addresses.spans(spans);
  }

  private singleValue(entry: Entry, attribute: Attribute): string {
    const { unit } = entry;
    const { name, form, value, end } = attribute;
    const { bytes, label } = unit.cursor;
    switch (classOf(form)) {
      case 'string':
        return JSON.stringify(unit.stringCursor(form, value).cString());
      case 'flag':
        return `${value !== 0}`;
      case 'address':
        return this.address(unit, unit.address(form, value), END_ADDRESSES.has(name));
      case 'constant':
        return this.constant(entry, attribute);
      case 'block':
      case 'expression':
        if (form !== DW_FORM.exprloc && !EXPRESSIONS.has(name)) return bytesText(bytes.subarray(value, end));
        return this.expression(unit, new Cursor(bytes, label, value, end));
      default:
        return this.stable ? '(in another section)' : hex(value);
    }
  }

  private address(unit: Unit, address: number, isEnd: boolean): string {
    return address === 0 || unit.dwarf.isLive(address) ? this.addresses.text(address, isEnd) : '(dropped)';
  }

  private constant(entry: Entry, attribute: Attribute): string {
    const { unit } = entry;
    const { name, value } = attribute;
    if (name === DW_AT.high_pc) {
      const low = entry.address(DW_AT.low_pc) ?? 0;
      return low === 0 || unit.dwarf.isLive(low) ? hex(low + value) : '(dropped)';
    }
    const path = FILES.has(name) && unit.lineHeader && filePath(unit.lineHeader, value);
    return path ? JSON.stringify(path) : (ENUMERATIONS[name]?.(value) ?? constantText(unit, attribute));
  }

  private expression(unit: Unit, cursor: Cursor): string {
    const { stable } = this;
    const { arch, format } = this.file;
    // In Wasm, an expression's addresses are in linear memory, not in the code.
    const address = arch && ((value: number) => this.addresses.text(value));
    return expressionText(cursor, {
      arch,
      stable,
      unit,
      hasAddressTable: format !== 'split',
      address,
      entry: (entry) => this.labels.reference(entry, unit),
    });
  }
}
