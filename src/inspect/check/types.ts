/** What `check` returns, and `redwarf check --json` prints. `docs/inspect.md` is its reference. */
import type { Loss } from '../../../transform/report.js';

export const FINDING_KINDS = {
  'wrong-module': 'error',
  'wrong-arch': 'error',
  'missing-symbol': 'error',
  'ambiguous-symbol': 'error',
  'wrong-size': 'error',
  'wrong-place': 'error',
  'no-body': 'error',
  'offset-outside-code': 'error',
  'not-instruction-start': 'error',
  overlap: 'error',
  'unknown-local': 'error',
  'unknown-stack-slot': 'error',
  'unknown-global': 'error',
  'unknown-memory': 'error',
  'unknown-part-of': 'error',
  'not-a-call': 'error',
  'undeclared-inline': 'warning',
  'empty-range': 'warning',
} as const;

export type FindingKind = keyof typeof FINDING_KINDS;

/** All the mistakes of one kind. */
export interface Finding {
  kind: FindingKind;
  severity: 'error' | 'warning';
  count: number;
  /** The first few, each with its JSON path in the map. */
  examples: { path: string; message: string }[];
}

export interface Share {
  covered: number;
  total: number;
}

export interface Coverage {
  /** The module's bodies that the map lists. The other shares count within these. */
  functions: Share;
  /** The source statements that have native code. */
  statements: Share;
  /** The variables with a Wasm location that have a native one, somewhere in their scope. */
  variables: Share;
  /** Why the rest is missing, as in `transform`'s report. */
  losses: Pick<Loss, 'reason' | 'description' | 'count'>[];
}

export interface Check {
  /** There is no error. With `strict`, there is no warning either. */
  ok: boolean;
  /** Likely causes that explain many findings at once, and what is wrong with the module's DWARF as a whole. */
  hints: string[];
  findings: Finding[];
  /** Absent where `transform` would refuse the map. */
  coverage?: Coverage;
  /** What could not be read or found of the module's debug information. */
  damage: string[];
}
