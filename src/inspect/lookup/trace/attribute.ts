// Decides which module each frame is from. Any offset looks plausible in some function, so a frame is judged together
// with all the others that the trace gives the same label.
import type { ParsedFrame } from './formats.js';
import { IDENTITY, type Placement, type Suspect } from './suspect.js';
import { addWamrOffsets } from './wamr.js';

export interface Match extends Placement {
  suspect: Suspect;
  /** Nothing contradicts it, but neither does the trace name the module. */
  assumed: boolean;
}

/** The match, or a note on why there is none. */
export type Verdict = Match | string;

const NOTE = {
  other: 'this frame is from another module',
  otherBuild: 'this frame is from another build of the module',
  severalModules: 'several core modules fit this frame: choose one',
  severalLabels: 'several modules of the trace fit this file: keep only its own frames',
  mixed: "the trace mixes modules without naming them, so this frame may be another's",
};

/** The frames that one format gives one label, or none, held against one module. */
class Trial {
  readonly identity: number;
  readonly placements: (Placement | undefined)[];
  /** The names are this module's, but the offsets are not. */
  readonly isOtherBuild: boolean;
  /** Grows with the evidence that the label is this module's; negative where it is not. */
  readonly strength: number;

  constructor(
    readonly suspect: Suspect,
    readonly frames: ParsedFrame[],
  ) {
    const [{ label, offsetKind }] = frames;
    this.identity = suspect.identity(frames[0]);
    const isIdentified = this.identity > IDENTITY.unknown;
    const placed = frames.map((frame) => (this.identity === IDENTITY.other ? undefined : suspect.place(frame)));
    if (offsetKind === 'wamr') addWamrOffsets(suspect, frames, placed);
    const atCall = placed.map((each, i) => (each && frames[i].isCaller ? suspect.canCall(each) : undefined));
    this.placements = placed.map((each, i) => (isIdentified || each?.named || atCall[i] !== false ? each : undefined));
    const misfits = frames.filter((_, i) => !this.placements[i]);
    // A paste may end in the middle of an offset.
    const isSlip = misfits.length === 1 && atCall.includes(true) && !atCall.includes(false);
    const hasOwnName = ({ name, offset }: ParsedFrame): boolean =>
      !label && name !== undefined && offset !== undefined && suspect.bodiesNamed(name).length === 1;
    this.isOtherBuild = isIdentified ? misfits.length > 0 && !isSlip : misfits.some(hasOwnName);
    const isRuledOut = !isIdentified && !this.isOtherBuild && misfits.length >= (label ? 1 : frames.length);
    const hasSameNames = !!label && !this.isOtherBuild && placed.some((each) => each?.named);
    this.strength = isRuledOut ? -1 : 2 * this.identity + Number(hasSameNames);
  }

  /** A module has one label in a format, so the label with the best evidence takes it from its `rivals`. */
  objection(rivals: Trial[]): string | undefined {
    const best = rivals.reduce((most, { strength }) => Math.max(most, strength), -1);
    if (this.strength < Math.max(best, 0)) return NOTE.other;
    if (this.isOtherBuild) return NOTE.otherBuild;
    return best === this.strength && this.identity !== IDENTITY.sameHash ? NOTE.severalLabels : undefined;
  }
}

/** A label that names one of the modules is no other's, even if it does not fit that one. */
function trialsOf(frames: ParsedFrame[], suspects: Suspect[]): Trial[] {
  const trials = suspects.map((suspect) => new Trial(suspect, frames));
  const identified = trials.filter(({ identity }) => identity > IDENTITY.unknown);
  return identified.length > 0 ? identified : trials;
}

function judge(trials: Trial[], objections: (string | undefined)[]): Verdict[] {
  const { frames } = trials[0];
  const standing = trials.filter((_, i) => !objections[i]);
  const refusal = objections.find((note) => note && note !== NOTE.other) ?? NOTE.other;
  const isLabelled = frames[0].label !== undefined;
  const isMixed = !isLabelled && frames.some((_, i) => standing.every(({ placements }) => !placements[i]));
  return frames.map((_, i) => {
    const rank = ({ strength, placements }: Trial): number => 2 * strength + Number(placements[i]?.named);
    const [best, second] = standing.filter(({ placements }) => placements[i]).sort((a, b) => rank(b) - rank(a));
    if (!best) return refusal;
    if (second && rank(second) === rank(best)) return NOTE.severalModules;
    const placement = best.placements[i] as Placement;
    if (isMixed && !placement.named && placement.body) return NOTE.mixed;
    const assumed = isLabelled ? best.identity === IDENTITY.unknown : !placement.named;
    return { ...placement, suspect: best.suspect, assumed };
  });
}

/** A verdict for each frame, by its line's index. */
export function attribute(frames: ParsedFrame[], suspects: Suspect[]): Map<number, Verdict> {
  if (suspects.length === 0) return new Map(frames.map(({ line }) => [line, NOTE.other]));
  const groups = new Map<string, ParsedFrame[]>();
  for (const frame of frames) {
    const key = `${frame.format} ${frame.label ?? ''}`;
    if (!groups.get(key)?.push(frame)) groups.set(key, [frame]);
  }
  const table = [...groups.values()].map((group) => trialsOf(group, suspects));
  const verdicts = table.flatMap((trials) => {
    const { frames } = trials[0];
    const others = table.filter((row) => row !== trials && row[0].frames[0].format === frames[0].format).flat();
    const objections = trials.map((trial) =>
      trial.objection(others.filter(({ suspect }) => suspect === trial.suspect)),
    );
    return judge(trials, objections).map((verdict, i): [number, Verdict] => [frames[i].line, verdict]);
  });
  return new Map(verdicts);
}
