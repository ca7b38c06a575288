import { DW_AT, DW_TAG } from '../../read/dwarf/constants.js';
import type { Entry } from '../../read/dwarf/entry.js';
import type { CodeOffset } from '../../read/offsets.js';
import { normalize, type Ranges } from '../shared/ranges.js';
import type { Translation } from './match-body.js';

/** One copy of a guest function within a native function: the whole of it, or an inlined call. */
export interface Scope {
  translation: Translation;
  ranges: Ranges;
  variables: Entry[];
  /** Absent for the outermost. */
  call?: { caller: Scope; offset: CodeOffset };
}

/** Code of a scope. With `line`, it is an inlined helper of wasm2c's, such as a load, which that line calls. */
export interface Region {
  scope: Scope;
  ranges: Ranges;
  line?: number;
}

/** The translation that a function's entry, or an inlined call's, is a copy of. */
export type TranslationOf = (entry: Entry) => Translation | undefined;

export function offsetOfLine({ definition, offsets }: Translation, line: number): CodeOffset | undefined {
  return offsets[line - definition.firstLine];
}

/** The guest functions that are inlined in an entry, without those inlined in them. */
export function inlinedGuests(entry: Entry, translationOf: TranslationOf): Entry[] {
  return entry.children().flatMap((child) => {
    if (child.tag === DW_TAG.inlined_subroutine && translationOf(child)) return [child];
    return inlinedGuests(child, translationOf);
  });
}

/** The scopes of one native function. Both lists have outer ones first. */
export class ScopeTree {
  readonly scopes: Scope[];
  readonly regions: Region[] = [];

  /** `root` is the function's entry or, where it was inlined in a wrapper, the inlined call's. */
  constructor(
    root: Entry,
    translation: Translation,
    private readonly translationOf: TranslationOf,
  ) {
    this.scopes = [{ translation, ranges: normalize(root.ranges()), variables: [] }];
    this.visit(root, this.scopes[0]);
  }

  private visit(entry: Entry, scope: Scope): void {
    for (const child of entry.children()) {
      const { tag } = child;
      if (tag === DW_TAG.variable || tag === DW_TAG.formal_parameter) scope.variables.push(child);
      else if (tag === DW_TAG.lexical_block) this.visit(child, scope);
      else if (tag === DW_TAG.inlined_subroutine) this.visitCall(child, scope);
    }
  }

  private visitCall(entry: Entry, caller: Scope): void {
    const ranges = normalize(entry.ranges());
    const line = entry.number(DW_AT.call_line) ?? 0;
    const translation = this.translationOf(entry);
    const offset = offsetOfLine(caller.translation, line);
    const isCall = offset !== undefined && offset !== caller.translation.body.start;
    // GCC describes a part that it split off and then inlined again as a call from the function's first line.
    if (translation === caller.translation && !isCall) this.visit(entry, caller);
    else if (translation && isCall) {
      const scope = { translation, ranges, variables: [], call: { caller, offset } };
      this.scopes.push(scope);
      this.regions.push({ scope, ranges });
      this.visit(entry, scope);
    } else this.regions.push({ scope: caller, ranges, line });
  }
}
