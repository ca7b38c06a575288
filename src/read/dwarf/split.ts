import { Cursor } from '../cursor.js';
import { InputError, tolerate, unlessDamaged } from '../errors.js';
import { type Resolver, requestFile } from '../resolver.js';
import { readSections } from '../wasm/sections.js';
import { DW_AT, DW_FORM } from './constants.js';
import { Dwarf } from './dwarf.js';
import { PackageIndex } from './package-index.js';
import type { Unit } from './unit.js';

/** The `.debug_*.dwo` sections and indexes of a Wasm container, by their plain names. */
function splitSections(bytes: Uint8Array): Map<string, Uint8Array> {
  const sections = new Map<string, Uint8Array>();
  for (const { name, start, end } of readSections(bytes)) {
    if (/^\.debug_(\w+\.dwo|[ct]u_index)$/.test(name))
      sections.set(name.replace(/\.dwo$/, ''), bytes.subarray(start, end));
  }
  // A copy, because `globalLinker` writes to it.
  return sections.set('.debug_info', new Uint8Array(sections.get('.debug_info') ?? []));
}

/** One unit's share of a package. The type units that it refers to have shares of their own. */
class PackagedDwarf extends Dwarf {
  constructor(
    sections: ReadonlyMap<string, Uint8Array>,
    private readonly owner: Package,
  ) {
    super(sections);
  }

  override typeUnit(signature: bigint): Unit | undefined {
    return this.owner.typeUnit(signature);
  }
}

class Package {
  private readonly compileUnits: PackageIndex;
  private readonly typeUnits: PackageIndex;
  private readonly opened = new Map<bigint, Unit | undefined>();

  constructor(bytes: Uint8Array) {
    const sections = splitSections(bytes);
    if (!sections.has('.debug_cu_index')) throw new InputError('it has no .debug_cu_index');
    this.compileUnits = new PackageIndex(sections, '.debug_cu_index');
    this.typeUnits = new PackageIndex(sections, '.debug_tu_index');
  }

  compileUnit(id: bigint): Unit | undefined {
    return this.open(this.compileUnits, id);
  }

  typeUnit(signature: bigint): Unit | undefined {
    if (!this.opened.has(signature)) this.opened.set(signature, this.open(this.typeUnits, signature));
    return this.opened.get(signature);
  }

  get parts(): Dwarf[] {
    const compileUnits = this.compileUnits.ids.map((id) => this.compileUnit(id));
    return [...compileUnits, ...this.typeUnits.ids.map((id) => this.typeUnit(id))].flatMap((unit) => unit?.dwarf ?? []);
  }

  private open(index: PackageIndex, id: bigint): Unit | undefined {
    const sections = index.sectionsOf(id);
    return sections && new PackagedDwarf(sections, this).units[0];
  }
}

/** A `.dwo` file, or each unit's share of a `.dwp`. Without their skeletons they have no addresses. */
export function splitFileParts(bytes: Uint8Array): Dwarf[] {
  const sections = splitSections(bytes);
  return sections.has('.debug_cu_index') ? new Package(bytes).parts : [new Dwarf(sections)];
}

/** What pairs a skeleton with its split unit: a header field in DWARF 5, an attribute before. */
function idOf(unit: Unit): bigint | undefined {
  const attribute = unit.root.attribute(DW_AT.GNU_dwo_id);
  if (attribute?.form !== DW_FORM.data8) return unit.signature;
  return new Cursor(unit.cursor.bytes, unit.cursor.label, attribute.start).bigU64();
}

function looseUnit(bytes: Uint8Array, id: bigint): Unit | undefined {
  return new Dwarf(splitSections(bytes)).units.find((unit) => !unit.isTypeUnit && idOf(unit) === id);
}

/** The `.dwo` file that a skeleton names; nothing for any other unit. */
export function dwoName({ root }: Unit): string | undefined {
  return root.string(DW_AT.dwo_name) ?? root.string(DW_AT.GNU_dwo_name);
}

/** Finds the split units of one module's skeletons: in its package, else in loose files. */
export class SplitUnits {
  private readonly package?: Package;
  private packageState = '';

  constructor(private readonly resolve?: Resolver) {
    const bytes = requestFile(resolve, { kind: 'dwp', name: '' })?.bytes;
    if (!bytes) return;
    this.packageState = ', and the .dwp does not hold its unit';
    this.package = tolerate(
      () => new Package(bytes),
      (error) => {
        this.packageState = `, and the .dwp cannot be read: ${error.message}`;
      },
    );
  }

  /** Throws an `InputError` that says why there is none. */
  find(skeleton: Unit, name: string): Unit {
    if (/\.pc[mh]$/.test(name)) throw new InputError('the types in a Clang module are not read');
    const id = idOf(skeleton) ?? skeleton.cursor.fail('a skeleton unit has no id', skeleton.offset);
    const unit = this.package?.compileUnit(id) ?? this.findLoose(name, skeleton.root.string(DW_AT.comp_dir), id);
    unit.skeleton = skeleton;
    return unit;
  }

  private findLoose(name: string, directory: string | undefined, id: bigint): Unit {
    const matches = (bytes: Uint8Array): boolean => Boolean(unlessDamaged(() => looseUnit(bytes, id)));
    const bytes = requestFile(this.resolve, { kind: 'dwo', name, directory, matches })?.bytes;
    const unit = bytes && looseUnit(bytes, id);
    if (unit) return unit;
    throw new InputError(`${bytes ? 'it belongs to another build' : 'not found'}${this.packageState}`);
  }
}
