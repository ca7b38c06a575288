import { packOffsets } from '../../map/packed.js';
import type { RegisterFile } from '../../map/registers.js';
import type { MapFunction, MapInline, MapValueRange } from '../../map/types.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { append, EVERYWHERE, intersect, pairsOf, type Ranges, subtract } from '../shared/ranges.js';
import { PIN_PREFIX } from './generated-c.js';
import { Locations, type Place } from './locations.js';
import { Positions, type Progress, type Rows } from './positions.js';
import type { Scope, ScopeTree } from './scopes.js';

/** A native function that is a copy of a guest function. */
export interface Compiled {
  subprogram: Entry;
  /** The part that it is entered at comes first. */
  ranges: Ranges;
  tree: ScopeTree;
  rows: Rows;
}

/** How the C compiler's locations fared. */
export interface Tally {
  /** Unpinned variables that move or were inlined, which shows that the compiler optimized. */
  optimized: number;
  /** Locations that a map cannot express. */
  dropped: number;
}

type Subject = Omit<MapValueRange, 'at'>;

interface Variable {
  scope: Scope;
  subject: Subject;
  places: Place[];
}

function variablesOf(scope: Scope, locations: Locations): Variable[] {
  const { variables, source, definition } = scope.translation;
  const context = source.pinning && definition.instanceType ? `${PIN_PREFIX}instance` : 'instance';
  return scope.variables.flatMap((entry) => {
    const { name = '' } = entry;
    const subject: Subject | undefined = name === context ? { context: true } : variables.get(name);
    // Pinned code promises exact values, and the compiler's locations of the rest are not.
    const isLoose = subject?.stack !== undefined && source.pinning === 'locals';
    return subject && !isLoose ? [{ scope, subject, places: locations.of(entry) }] : [];
  });
}

/** The scopes that have code in the part, as the map lists them. */
function inlinesIn(scopes: Scope[], part: Ranges): Map<Scope, MapInline> {
  const inlines = new Map<Scope, MapInline>();
  const covered = new Map([[scopes[0], { position: -1, ranges: part }]]);
  for (const scope of scopes) {
    const caller = scope.call && covered.get(scope.call.caller);
    const ranges = caller ? intersect(scope.ranges, caller.ranges) : [];
    if (!scope.call || !caller || ranges.length === 0) continue;
    covered.set(scope, { position: inlines.size, ranges });
    inlines.set(scope, {
      function: scope.translation.body.index,
      call: scope.call.offset,
      ranges: pairsOf(ranges.map((address) => address - part[0])),
      ...(caller.position >= 0 && { parent: caller.position }),
    });
  }
  return inlines;
}

/** Where the variable of a local or a slot is the one that has its value. */
function holdsValue({ stack, type }: Subject, { translation: { slotTypes } }: Scope, progress: Progress): Ranges {
  if (stack === undefined || !slotTypes.varies(stack)) return subtract(EVERYWHERE, progress.leaving);
  const ranges: Ranges = [];
  for (const [from, to, offset] of progress.pieces) if (slotTypes.at(stack, offset) === type) append(ranges, from, to);
  return subtract(ranges, progress.leaving);
}

function valuesIn(variables: Variable[], positions: Positions, inlined: Scope[], part: Ranges): MapValueRange[] {
  const framed = subtract(part, positions.epilogues);
  return variables.flatMap(({ scope, subject, places }) => {
    const inline = inlined.indexOf(scope);
    if (scope.call && inline < 0) return [];
    const progress = positions.progress.get(scope) as Progress;
    const inScope = scope.call ? intersect(framed, scope.ranges) : framed;
    const trusted = subject.context ? inScope : intersect(inScope, holdsValue(subject, scope, progress));
    const owner = scope.call && !subject.context && { inline };
    return places.flatMap(({ from, to, at }) => {
      // A location without a range names the variable's home, which the entry code has yet to fill.
      const ranges =
        to === Number.POSITIVE_INFINITY ? subtract(trusted, progress.entering) : intersect([from, to], trusted);
      return at
        ? pairsOf(ranges).map(([start, end]) => ({
            ...subject,
            ...owner,
            from: start - part[0],
            to: end - part[0],
            at,
          }))
        : [];
    });
  });
}

/** One entry of the map for each part of a native function. */
export function mapFunction(
  { subprogram, ranges, tree, rows }: Compiled,
  registers: RegisterFile,
  tally: Tally,
): MapFunction[] {
  const locations = new Locations(subprogram, registers);
  const variables = tree.scopes.flatMap((scope) => variablesOf(scope, locations));
  for (const { places, scope } of variables) {
    const moves = places.some(({ to }) => to !== Number.POSITIVE_INFINITY);
    if (!scope.translation.source.pinning && (moves || scope.call)) tally.optimized++;
    tally.dropped += places.filter(({ at }) => !at).length;
  }
  return pairsOf(ranges).map((part, position) => {
    const inlines = inlinesIn(tree.scopes, part);
    const scopes = [tree.scopes[0], ...inlines.keys()];
    const regions = tree.regions.filter(({ scope }) => !scope.call || inlines.has(scope));
    const positions = new Positions(rows, { scopes, regions }, part);
    return {
      index: tree.scopes[0].translation.body.index,
      address: part[0],
      size: part[1] - part[0],
      ...(position > 0 && { partOf: ranges[0] }),
      offsets: packOffsets(positions.offsets),
      values: valuesIn(variables, positions, [...inlines.keys()], part),
      ...(inlines.size > 0 && { inlines: [...inlines.values()] }),
    };
  });
}
