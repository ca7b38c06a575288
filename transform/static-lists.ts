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

/**
 * Writes a list over the whole address space: an expression for each of the `listed` environments, which ascend, and
 * `elsewhere`, unless it is empty, around them. Entries do not overlap, as GDB takes the first match and LLDB the lowest.
 */
export function writeStaticList(
  section: SectionWriter,
  listed: Environment[],
  translate: (out: SectionWriter, environment: Environment) => void,
  elsewhere: SectionWriter,
): number {
  const offset = section.length;
  const base = listed[0]?.from;
  const highest = section.origin > HIGHEST_ADDRESS ? 2n ** 64n - 1n : HIGHEST_ADDRESS;
  const add = (from: HostAddress, to: HostAddress, expression: SectionWriter): void => {
    if (from < to && expression.length > 0)
      writeCountedExpression(writeLocationRange(section, from - base, to - base), expression);
  };
  if (elsewhere.length > 0) {
    section.u8(DW_LLE.start_end).u64(0);
    writeCountedExpression(base === undefined ? section.u64(highest) : section.address(base), elsewhere);
  }
  if (base !== undefined) section.u8(DW_LLE.base_address).address(base);
  // The context moves at every few instructions, but among few places.
  const byContext = new Map<Place | undefined, { memory: Place | undefined; expression: SectionWriter }>();
  let previous: Environment | undefined;
  for (const environment of listed) {
    if (previous) add(previous.to, environment.from, elsewhere);
    const { context, memory } = environment;
    let known = byContext.get(context);
    if (!known || known.memory !== memory) {
      known = { memory, expression: known?.expression.truncate() ?? new SectionWriter(64) };
      translate(known.expression, environment);
      byContext.set(context, known);
    }
    add(environment.from, environment.to, known.expression);
    previous = environment;
  }
  if (previous && elsewhere.length > 0) {
    writeCountedExpression(section.u8(DW_LLE.start_end).address(previous.to).u64(highest), elsewhere);
  }
  section.u8(DW_LLE.end_of_list);
  return offset;
}
