// Holds the functions that each unit lists against the module's bodies, and disowns those that describe other code.
import { unlessDamaged } from '../errors.js';
import type { CodeOffset } from '../offsets.js';
import type { Body, WasmModule } from '../wasm/module.js';
import { DW_AT, DW_TAG } from './constants.js';
import { dwoName } from './split.js';
import type { Unit } from './unit.js';

/** Why a unit's description of some code is not believed. */
export type Misfit = 'duplicate-function' | 'moved-code';

/** One range of a unit. Each Wasm function is a section of its own, so LLVM gives each a range. */
interface Claim {
  unit: Unit;
  from: CodeOffset;
  to: CodeOffset;
  /** The body at whose start it starts. */
  body: Body | undefined;
  misfit?: Misfit;
}

const MAX_SIZE_FIELD = 5;

/** Producers start a function at its size field, at its locals, or at its first instruction. */
function bodyStartingAt(module: WasmModule, offset: CodeOffset): Body | undefined {
  for (let at = offset; at <= offset + MAX_SIZE_FIELD; at++) {
    const body = module.bodyAt(at);
    if (!body) continue;
    const starts = offset <= body.start || offset === unlessDamaged(() => module.locals(body).firstInstruction);
    return starts ? body : undefined;
  }
  return undefined;
}

/** In the order of the units, and of each unit's list. */
function claimsOf(module: WasmModule, units: Unit[]): Claim[] {
  const claims: Claim[] = [];
  for (const unit of units) {
    const ranges = unlessDamaged(() => unit.root.ranges()) ?? [];
    for (let i = 0; i < ranges.length; i += 2)
      claims.push({ unit, from: ranges[i], to: ranges[i + 1], body: bodyStartingAt(module, ranges[i]) });
  }
  return claims;
}

/** The file and line that declare each of a unit's functions, by where its code starts. */
function declarationsOf(unit: Unit): Map<number | undefined, string> {
  const declarations = new Map<number | undefined, string>();
  const { count, tags } = unit.entries;
  for (let index = 1; index < count; index++) {
    if (tags[index] !== DW_TAG.subprogram) continue;
    const entry = unit.entry(index);
    const [file, line] = [DW_AT.decl_file, DW_AT.decl_line].map((name) => entry.holderOf(name)?.number(name));
    const name = (unit.skeleton ?? unit).lineHeader?.files[file ?? 0]?.name.replace(/.*[\\/]/s, '');
    declarations.set(entry.ranges()[0], `${name}:${line}`);
  }
  return declarations;
}

type Declarations = (claim: Claim) => string | undefined;

function lazyDeclarations(): Declarations {
  const byUnit = new Map<Unit, ReturnType<typeof declarationsOf> | undefined>();
  return ({ unit, from }) => {
    if (!byUnit.has(unit))
      byUnit.set(
        unit,
        unlessDamaged(() => declarationsOf(unit)),
      );
    return byUnit.get(unit)?.get(from);
  };
}

/**
 * Chooses among the claims that have their body's exact size. The linker lays out both units and bodies in the order of
 * its inputs, so the true claim lies between the undisputed claims to the bodies before and after.
 */
function settleTies(claims: Claim[], declarationOf: Declarations): void {
  const byBody = new Map<Body, number[]>();
  for (const [position, { body, to }] of claims.entries()) {
    if (body?.end === to && !byBody.get(body)?.push(position)) byBody.set(body, [position]);
  }
  const groups = [...byBody].sort(([a], [b]) => a.start - b.start).map(([, positions]) => positions);
  let [before, next] = [-1, 0];
  for (const [i, positions] of groups.entries()) {
    if (positions.length === 1) {
      before = positions[0];
      continue;
    }
    while (next <= i || groups[next]?.length > 1) next++;
    const after = groups[next]?.[0] ?? claims.length;
    const inPlace = positions.filter((position) => position > before && position < after);
    const [first, second] = inPlace.length > 0 ? inPlace : positions;
    const [declared, rival] = second === undefined ? [] : [first, second].map((at) => declarationOf(claims[at]));
    // Copies of one inline function are all true. Between two sources, a choice would be a guess.
    const winner = declared === rival ? first : undefined;
    for (const position of positions) if (position !== winner) claims[position].misfit = 'duplicate-function';
  }
}

function disown(claims: Claim[]): void {
  const byUnit = new Map<Unit, Map<CodeOffset, Claim[]>>();
  for (const claim of claims) {
    const byEnd = byUnit.get(claim.unit) ?? new Map<CodeOffset, Claim[]>();
    byUnit.set(claim.unit, byEnd);
    if (!byEnd.get(claim.to)?.push(claim)) byEnd.set(claim.to, [claim]);
  }
  for (const [unit, byEnd] of byUnit) {
    // A line sequence ends with its function, but may start after the locals.
    (unit.skeleton ?? unit).misfitOf = (start, end) =>
      byEnd.get(end)?.find(({ from, to, body }) => start >= from && start < (body?.end ?? to))?.misfit;
  }
}

/**
 * The linker points the DWARF of an overridden weak function at the function that won, and some rewriters move code
 * without telling the DWARF. Gives the count of functions that moved, and of all that the units list.
 */
export function disownMisfits(module: WasmModule, units: Unit[]): { moved: number; listed: number } {
  const claims = claimsOf(module, units);
  const exact = new Set(claims.flatMap(({ body, to }) => (body?.end === to ? [body] : [])));
  const declarationOf = lazyDeclarations();
  // Binaryen leaves stray ranges that no function's entry has. A skeleton has nothing but its ranges.
  const isBacked = (claim: Claim): boolean =>
    declarationOf(claim) !== undefined ||
    (unlessDamaged(() => dwoName(claim.unit)) !== undefined && !claim.unit.skeleton);
  let [moved, unrivalled] = [0, 0];
  for (const claim of claims) {
    const { body, from, to } = claim;
    const endsWithBody = module.bodyAt(to - 1)?.end === to;
    if (body && body.end !== to && (exact.has(body) || !endsWithBody)) {
      claim.misfit = 'duplicate-function';
      if (!exact.has(body)) unrivalled++;
    } else if (!body && from < module.code.length && isBacked(claim)) {
      claim.misfit = 'moved-code';
      moved++;
    }
  }
  // Where most are wrong, the rest fit by chance.
  if (moved + unrivalled > claims.filter(({ body, misfit }) => body && !misfit).length) {
    for (const unit of units) (unit.skeleton ?? unit).misfitOf = () => 'moved-code';
    return { moved: claims.length, listed: claims.length };
  }
  settleTies(claims, declarationOf);
  disown(claims.filter(({ misfit }) => misfit));
  return { moved, listed: claims.length };
}
