import type { Place } from '../src/map/place.js';
import { DW_LLE } from '../src/read/dwarf/constants.js';
import type { HostAddress } from '../src/read/offsets.js';
import { writeCountedExpression, writeLocationRange } from '../writer/lists.js';
import { SectionWriter } from '../writer/section.js';
import type { InstancePlaces } from './machine/instance-places.js';

/** Where the instance is found, over some native code. */
export interface Environment {
  from: HostAddress;
  to: HostAddress;
  context: Place | undefined;
  memory: Place | undefined;
}

const HIGHEST_ADDRESS = 2n ** 63n - 1n;

export function environmentsOf({ instance: { base, ranges }, context, memory }: InstancePlaces): Environment[] {
  const environments: Environment[] = [];
  for (let i = 0; i < ranges.length; i += 2) {
    for (let from = ranges[i], to = from; from < ranges[i + 1]; from = to) {
      const environment = { from: base + from, to: 0, context: context.at(from), memory: memory.at(from) };
      to = Math.min(ranges[i + 1], context.until, memory.until);
      environment.to = base + to;
      environments.push(environment);
    }
  }
  return environments;
}

type Translate = (out: SectionWriter, environment: Environment) => void;

/** The context moves at every few instructions, but among few places. A result is valid until the next call. */
function remembering(translate: Translate): (environment: Environment) => SectionWriter {
  const byContext = new Map<Place | undefined, { memory: Place | undefined; expression: SectionWriter }>();
  return (environment) => {
    const { context, memory } = environment;
    let known = byContext.get(context);
    if (!known || known.memory !== memory) {
      known = { memory, expression: known?.expression.truncate() ?? new SectionWriter(64) };
      translate(known.expression, environment);
      byContext.set(context, known);
    }
    return known.expression;
  };
}

/**
 * Flat pairs that cover everything. LLDB searches down from the nearest entry while they match, so a byte where no code
 * is stops it short of the first. It looks a global up by the run-time address, which if relocated lies in the last.
 */
const EVERYWHERE = [0n, 2n ** 32n, 1n, 2n, 2n ** 32n, HIGHEST_ADDRESS];

/** An entry from 0 to the first environment, one between each two that do not touch, and one after the last. */
function writeGaps(section: SectionWriter, listed: Environment[], elsewhere: SectionWriter, runs: number[]): void {
  const start = section.length;
  let count = 1;
  section.u8(DW_LLE.start_end).u64(0);
  for (const [i, { from, to }] of listed.entries()) {
    if (listed[i - 1]?.to !== from) writeCountedExpression(section.address(from), elsewhere);
    if (listed[i + 1]?.from === to) continue;
    section.u8(DW_LLE.start_end).address(to);
    count++;
  }
  writeCountedExpression(section.u64(HIGHEST_ADDRESS), elsewhere);
  runs.push(start, count, (section.length - start) / count);
}

/** Only the linker knows what lies between functions, so `elsewhere` covers them too. GDB takes the first match. */
function writeLinkableList(
  section: SectionWriter,
  listed: Environment[],
  translate: Translate,
  elsewhere: SectionWriter,
): void {
  const expressionIn = remembering(translate);
  for (const environment of listed) {
    const expression = expressionIn(environment);
    if (expression.length + elsewhere.length > 0)
      writeCountedExpression(writeLocationRange(section, environment.from, environment.to), expression);
  }
  if (elsewhere.length === 0) return;
  if (section.gapRuns) {
    writeGaps(section, listed, elsewhere, section.gapRuns);
    return;
  }
  for (let i = 0; i < EVERYWHERE.length; i += 2)
    writeCountedExpression(
      section
        .u8(DW_LLE.start_end)
        .word(EVERYWHERE[i])
        .word(EVERYWHERE[i + 1]),
      elsewhere,
    );
}

/** Entries do not overlap, as GDB takes the first match and LLDB the lowest. */
function writeFixedList(
  section: SectionWriter,
  listed: Environment[],
  translate: Translate,
  elsewhere: SectionWriter,
): void {
  const base = listed[0]?.from;
  const highest = section.origin > HIGHEST_ADDRESS ? 2n ** 64n - 1n : HIGHEST_ADDRESS;
  const add = (from: HostAddress, to: HostAddress, expression: SectionWriter): void => {
    if (from < to && expression.length > 0)
      writeCountedExpression(writeLocationRange(section, from - base, to - base), expression);
  };
  if (elsewhere.length > 0) {
    section.u8(DW_LLE.start_end).word(0);
    writeCountedExpression(base === undefined ? section.word(highest) : section.address(base), elsewhere);
  }
  if (base !== undefined) section.u8(DW_LLE.base_address).address(base);
  const expressionIn = remembering(translate);
  let previous: Environment | undefined;
  for (const environment of listed) {
    if (previous) add(previous.to, environment.from, elsewhere);
    add(environment.from, environment.to, expressionIn(environment));
    previous = environment;
  }
  if (previous && elsewhere.length > 0) {
    writeCountedExpression(section.u8(DW_LLE.start_end).address(previous.to).word(highest), elsewhere);
  }
}

/**
 * Writes a list over the whole address space: an expression for each of the `listed` environments, which ascend, and
 * `elsewhere`, unless it is empty, around them.
 */
export function writeStaticList(
  section: SectionWriter,
  listed: Environment[],
  translate: Translate,
  elsewhere: SectionWriter,
): number {
  const offset = section.length;
  (section.isLinkable ? writeLinkableList : writeFixedList)(section, listed, translate, elsewhere);
  section.u8(DW_LLE.end_of_list);
  return offset;
}
