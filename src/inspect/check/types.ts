/** What `check` returns, and `redwarf check --json` prints. `docs/inspect.md` is its reference. */

export const FINDING_KINDS = {
  'wrong-module': 'error',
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
  /** The module's bodies that have native code, of their own or inlined. The other shares count within these. */
  functions: Share;
  /** The source statements of which an instruction is mapped. */
  statements: Share;
  /** The variables with a Wasm location that keep one in native code. Absent where the map cannot be translated. */
  variables?: Share & {
    /** How many variables lose all or part of their location, by reason. */
    losses: Record<string, number>;
  };
}

export interface Check {
  /** There is no error. With `strict`, there is no warning either. */
  ok: boolean;
  /** Likely causes that explain many findings at once. */
  hints: string[];
  findings: Finding[];
  coverage: Coverage;
  /** What could not be read or found of the module's debug information. */
  damage: string[];
}
