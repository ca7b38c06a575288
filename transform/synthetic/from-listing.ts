import { InputError } from '../../src/read/errors.js';
import { InstructionReader, OP } from '../../src/read/wasm/instructions.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import { type TextFunction, textFunctions } from '../../src/read/wat/functions.js';
import { functionNames } from '../../src/read/wat/identifiers.js';
import type { Listing } from '../options.js';
import type { Row, SyntheticFunction, SyntheticUnit } from './model.js';

/** Pairs instructions with their text. wabt drops the `else` of an empty arm, when it assembles and when it lists. */
function rowsOf(module: WasmModule, body: Body, { lines, columns, shapes, line }: TextFunction): Row[] {
  const mismatch = (): never => {
    throw new InputError(`the function on line ${line} is not the text of function ${body.index}`);
  };
  const rows: Row[] = [];
  let [at, startsLoop] = [0, false];
  for (const reader = new InstructionReader(module, body); reader.next(); ) {
    const shape = reader.opcode === OP.else ? 'else' : reader.opcode === OP.end ? 'end' : 'other';
    if (shape === 'else' && shapes[at] === 'end') continue;
    if (shape === 'end' && shapes[at] === 'else') at++;
    if (shape !== shapes[at]) mismatch();
    rows.push({ offset: reader.offset, file: 0, line: lines[at], column: columns[at++], startsLoop });
    startsLoop = reader.opcode === OP.loop;
  }
  return at === shapes.length ? rows : mismatch();
}

function* listedFunctions(module: WasmModule, listing: Listing, wanted: Set<Body>): Generator<SyntheticFunction> {
  const names = functionNames(module);
  let position = 0;
  for (const text of textFunctions(listing.text)) {
    const { bodies } = listing;
    const body = bodies ? module.bodyAt(bodies[position++] - module.codeStart) : module.bodies[position++];
    if (!body || !wanted.has(body)) continue;
    const declaration = { file: 0, line: text.line, column: 0 };
    yield { body, name: names[body.index], declaration, rows: rowsOf(module, body, text) };
  }
}

/** Describes those of the `wanted` bodies that the text holds. */
export function unitFromListing(module: WasmModule, listing: Listing, wanted: Set<Body>): SyntheticUnit {
  const functions = listedFunctions(module, listing, wanted);
  return { producer: 'redwarf, from WebAssembly text', files: [{ path: listing.path }], functions, showsStack: true };
}
