import { GeneratedC } from './generated-c.js';
import { ACCESSORS } from './operators.js';
import { BEFORE_LOOP } from './statements.js';

const TABLE_WRAPPER = '(wasm_rt_function_ptr_t)wrap_';
const LOOP_LABEL = /^ +(?:var|w2c)_L\d+: *$/gm;

/** Guard pages catch a bad address, so an access needs no function around it. */
function accessorMacro(name: string, suffix: string): string {
  const [, kind, width, access, narrow, sign] = /(\w)(\d+)_(load|store)(\d*)_?(s?)/.exec(name) as string[];
  const type = kind === 'f' ? `f${width}` : `${sign || 'u'}${narrow || width}`;
  const cell = `*(cell_${type}*)((memory)->data + (address))`;
  return access === 'load'
    ? `#define ${name}${suffix}(memory, address) (${cell})\n`
    : `#define ${name}${suffix}(memory, address, value) (${cell} = (value))\n`;
}

/**
 * Edits wasm2c's output so that, even at -O0, no frame stands between two guest frames or on top of one that traps.
 * `host/prelude.h` does the same for the remaining helpers.
 */
export function flatten(generatedC: Buffer): Buffer {
  for (let at = generatedC.indexOf(TABLE_WRAPPER); at >= 0; at = generatedC.indexOf(TABLE_WRAPPER, at + 1)) {
    generatedC.write(TABLE_WRAPPER.replace('wrap_', '     '), at);
  }
  const source = new GeneratedC(generatedC, 'the generated C');
  const firstGuest = source.functions.find(({ kind }) => kind === 'guest')?.firstLine ?? source.lineCount;
  // Versions with this suffix use the plain names for memories that have no guard pages.
  const suffix = generatedC.includes('MEMCHECK_DEFAULT32') ? '_default32' : '';
  const macros = Buffer.from(ACCESSORS.map((name) => accessorMacro(name, suffix)).join(''));
  const guests = Buffer.from(source.lines(firstGuest, source.lineCount + 1)).toString('latin1');
  const marked = Buffer.from(guests.replace(LOOP_LABEL, `  ${BEFORE_LOOP}\n$&`), 'latin1');
  return Buffer.concat([source.lines(1, firstGuest), macros, marked]);
}
