import { DW_AT, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { attribute } from '../../writer/attributes.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import type { SourceView } from '../entries/source-view.js';
import type { NativeLocation } from '../locations.js';
import type { PointerForm } from './form.js';
import { HostPointers, hostForm } from './host.js';
import { NAMES } from './protocol.js';

class AssignablePointers extends HostPointers {
  readonly isOnlyForLldb = true;

  /** A host pointer is computed. LLDB would accept an assignment and change only its own copy, so it is `const`. */
  protected override writeWidened(view: SourceView, type: Entry): void {
    if (type.tag === DW_TAG.pointer_type) this.types.constantOfNext();
    super.writeWidened(view, type);
  }

  /** LLDB lists no artificial variable, and the line in the name tells namesakes apart. */
  afterVariable(variable: Entry, locateInGuest: () => NativeLocation): void {
    const { unit, references } = this.types;
    const location = locateInGuest();
    const facts = unit.job.ledger.tolerate(() => ({
      name: variable.name,
      line: variable.holderOf(DW_AT.decl_line)?.number(DW_AT.decl_line) ?? 0,
      type: variable.type,
    }));
    if (location === undefined || !facts?.name) return;
    const name = `${NAMES.twinPrefix}${facts.name}_${facts.line}`;
    const twin = new EntryBuilder(unit.output, DW_TAG.variable).string(DW_AT.name, name).flag(DW_AT.artificial);
    twin.add(attribute.location(location), references.attribute(DW_AT.type, facts.type)).write();
  }
}

/** The host form, with a twin of each pointer variable: the guest's own bytes, for LLDB's script to assign to. */
export const assignableForm: PointerForm = { ...hostForm, forUnit: (types) => new AssignablePointers(types) };
