import type { Entry } from '../src/read/dwarf/entry.js';
import { InputError, tolerate, unlessDamaged } from '../src/read/errors.js';

/** What any sound module and map leave out. `strict` accepts these. */
const HARMLESS = {
  'dead-code': 'functions and scopes whose code the linker or an optimizer removed from the module',
  'dead-data': 'variables whose storage the linker removed from the module',
  'duplicate-function': 'descriptions of functions that the linker replaced by others of the same name',
  'no-debug-info': 'functions that the module does not describe; they keep a name',
  'partly-located': 'variables that are kept, but have no place in some of the code where the module locates them',
  'overwritten-local': 'variables that the module leaves in a local after the code has put something else there',
  'outdated-constant': 'structures and arrays that the module gives as constants while they lie in memory',
  'short-constant': 'variables whose constant has fewer bytes than their type',
  'call-site-detail': 'call sites with no native return address, and the parameter values of call sites',
} as const;

const HARMFUL = {
  'not-compiled': 'functions that the map does not list',
  'no-native-code': 'statements, scopes and variables whose instructions have no native code in the map',
  'local-not-mapped': 'variables in a Wasm local for which the map has no valid place',
  'stack-not-mapped': 'variables in an operand-stack slot for which the map has no valid place',
  'global-not-mapped': 'variables that need a Wasm global for which the map has no valid place',
  'no-memory-base': "variables in linear memory where the map does not give the memory's base",
  'no-frame-base': 'variables in a stack frame whose base the module does not give',
  'stack-slot-popped': 'variables whose operand-stack slot does not exist where the module says so',
  'stale-locals': 'variables whose locals were renumbered after the DWARF was written, by wasm-opt or wasm-bindgen',
  'moved-code': 'functions whose code was moved after the DWARF was written',
  'uncovered-code': 'programs whose code is there, but whose DWARF lost its addresses',
  'unsupported-expression': 'locations that use an operator with no native counterpart',
  'unsupported-attribute': 'attributes whose value is not safe to copy',
  'invalid-map-value': 'values in the map for a local, slot or global that does not exist, or with an empty range',
  'missing-debug-file': 'debug information in another file that was not found or does not match',
  damaged: 'units, entries and tables that could not be read',
} as const;

export type LossReason = keyof typeof HARMLESS | keyof typeof HARMFUL;

export const LOSS_DESCRIPTIONS: Record<LossReason, string> = { ...HARMFUL, ...HARMLESS };

/** Losses that the user can do something about. Most C libraries bring a few of the other kinds. */
export const NOTEWORTHY: LossReason[] = ['missing-debug-file', 'damaged', 'stale-locals'];

export interface Loss {
  reason: LossReason;
  description: string;
  /** False for what is normal, such as code that the linker removed. `strict` fails on the others. */
  harmful: boolean;
  count: number;
  /** The distinct names among the first 1,000. */
  names: string[];
}

export interface Report {
  /** Functions of the module's debug information that got native code, and those that did not. */
  functions: { kept: number; lost: number };
  /** Statement starts in the kept functions. */
  lines: { kept: number; lost: number };
  /** Variables that the module locates. The `partial` ones are among the `kept`, but have gaps. */
  variables: { kept: number; partial: number; lost: number };
  losses: Loss[];
  notes: string[];
}

const MAX_NAMES = 1_000;

/** A name, or an entry and the name of the function that it is in. */
type Subject = string | Entry;

function nameOf(subject: Subject, within?: string): string {
  const read = (entry: Entry): string => unlessDamaged(() => entry.name) ?? '(unnamed)';
  const name = typeof subject === 'string' ? subject : read(subject);
  return within ? `${name} in ${within}` : name;
}

/** Keeps count during one translation. */
export class Ledger {
  readonly functions = { kept: 0, lost: 0 };
  readonly lines = { kept: 0, lost: 0 };
  readonly variables = { kept: 0, partial: 0, lost: 0 };
  readonly notes: string[] = [];
  private readonly losses = new Map<LossReason, { count: number; named: number; names: Set<string> }>();

  lose(reason: LossReason, subject: Subject, within?: string, count: number = 1): void {
    let loss = this.losses.get(reason);
    if (!loss) {
      loss = { count: 0, named: 0, names: new Set() };
      this.losses.set(reason, loss);
    }
    if (loss.named++ < MAX_NAMES) loss.names.add(nameOf(subject, within));
    loss.count += count;
  }

  get noteworthyCount(): number {
    return NOTEWORTHY.reduce((sum, reason) => sum + (this.losses.get(reason)?.count ?? 0), 0);
  }

  loseVariable(reason: LossReason, variable: Entry, within?: string): void {
    this.variables.lost++;
    this.lose(reason, variable, within);
  }

  readonly onDamage = (error: InputError): void => this.lose('damaged', error.message);

  /** Runs `read`; damage costs only its result, and a line in the report. */
  tolerate<T>(read: () => T): T | undefined {
    return tolerate(read, this.onDamage);
  }

  report(): Report {
    const losses = (Object.keys(LOSS_DESCRIPTIONS) as LossReason[]).flatMap((reason) => {
      const loss = this.losses.get(reason);
      if (!loss) return [];
      const description = LOSS_DESCRIPTIONS[reason];
      return [{ reason, description, harmful: reason in HARMFUL, count: loss.count, names: [...loss.names] }];
    });
    return { functions: this.functions, lines: this.lines, variables: this.variables, losses, notes: this.notes };
  }
}

function harmfulLosses(report: Report): Loss[] {
  return report.losses.filter(({ harmful }) => harmful);
}

export function refuseLosses(report: Report): void {
  const losses = harmfulLosses(report).map(({ reason, count, names }) => `${count} ${reason} (first: ${names[0]})`);
  if (losses.length > 0) throw new InputError(`debug information would be lost: ${losses.join('; ')}`);
}

/** The report in one line. */
export function summarize(report: Report): string {
  const share = (what: 'functions' | 'lines' | 'variables'): string =>
    `${report[what].kept} of ${report[what].kept + report[what].lost} ${what}`;
  const losses = harmfulLosses(report).map(({ reason, count }) => `${count} ${reason}`);
  return `kept ${share('functions')}, ${share('lines')}, ${share('variables')}; lost: ${losses.join(', ') || 'nothing'}`;
}

/** One report for several translations, as of a component's modules. */
export function mergeReports(reports: Report[]): Report {
  const ledger = new Ledger();
  for (const report of reports) {
    for (const what of ['functions', 'lines', 'variables'] as const) {
      ledger[what].kept += report[what].kept;
      ledger[what].lost += report[what].lost;
    }
    ledger.variables.partial += report.variables.partial;
    ledger.notes.push(...report.notes);
    for (const { reason, count, names } of report.losses) {
      for (const [i, name] of names.entries()) ledger.lose(reason, name, undefined, i === 0 ? count : 0);
    }
  }
  return ledger.report();
}

/** What a launcher tells the user of a translation. */
export function noteworthyLosses({ losses }: Report): string[] {
  return losses
    .filter(({ reason }) => NOTEWORTHY.includes(reason))
    .map(({ count, description, names }) => `left out: ${description} (${count}; first: ${names[0]})`);
}
