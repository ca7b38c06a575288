// Records what GDB makes of the stack at every instruction of a function.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from './files.js';

const script = (over) => `
import json

def stack():
    frame, frames = gdb.newest_frame(), []
    while frame and len(frames) < 4:
        frames.append(frame)
        frame = frame.older()
    return frames

def describe(frame):
    block = frame.block() if frame.function() else []
    values = {symbol.name: str(symbol.value(frame)) for symbol in block if symbol.is_variable or symbol.is_argument}
    return {"name": frame.name(), "line": frame.find_sal().line, "pc": frame.pc(), "values": values}

return_address = gdb.newest_frame().older().pc()
while gdb.newest_frame().pc() != return_address:
    print("\\n@stack", json.dumps([describe(frame) for frame in stack()]))
    gdb.execute("stepi", to_string=True)
    if gdb.newest_frame().name() == "${over}":
        gdb.execute("finish", to_string=True)
`;

/** A GDB command that steps from a function's first instruction until it has returned, but not through `over`. */
export function singleStepCommand({ over = '' } = {}) {
  const path = join(tempFolder(), 'single-step.py');
  writeFileSync(path, script(over));
  return `source ${path}`;
}

/** For each instruction, the first four frames as `{ name, line, pc, values }`, innermost first. */
export const stacksIn = (transcript) =>
  Array.from(transcript.matchAll(/^@stack (.*)/gm), ([, json]) => JSON.parse(json));
