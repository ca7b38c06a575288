import { artifactError } from '../../native/elf.js';
import { BANNER, type CFunction, GeneratedC, PIN_MARKS, PIN_PREFIX, type Pinning } from './generated-c.js';

/** Clang does not know `noipa`, but leaves the parameters of a function alone that is `used`. */
const IGNORE_ATTRIBUTES = '_Pragma("GCC diagnostic ignored \\"-Wattributes\\"")';
const KEEP_WHOLE = '__attribute__((noinline, noipa, used)) ';
/** Costs no instruction, but keeps a store to linear memory or a global from moving past other statements. */
const BARRIER = '__asm__ volatile("" ::: "memory");';

/** Locals are declared with a first value, and operand slots without. */
const DECLARATIONS: Record<Pinning, RegExp> = {
  locals: /^(\s+(?:u32|u64|f32|f64|v128) )(?!volatile |tmp\b)(?=\w+ = |\w+_p\d+\b)/,
  operands: /^(\s+(?:u32|u64|f32|f64|v128) )(?!volatile |tmp\b)/,
};
const NUMERIC_PARAMETER = /\b(u32|u64|f32|f64|v128) (?:volatile )?(\w+)(?=[,)])/g;
const STORE = /(?<=^\s+)(?:\w+_store\w*\(|\(?\*?instance->(?:w2c|Z)_\w+\)? = |memory_\w+\().*;/;

function pinSignature(source: GeneratedC, { firstLine, openingLine, instanceType }: CFunction): string {
  // GCC would describe a volatile parameter by its value on entry, so each one is copied instead.
  const copies = instanceType ? [`${instanceType}* volatile ${PIN_PREFIX}instance = instance`] : [];
  let text = KEEP_WHOLE;
  for (let line = firstLine; line <= openingLine; line++) {
    text += source.rawText(line).replace(NUMERIC_PARAMETER, (_, type, name) => {
      copies.push(`${type} volatile ${name} = ${PIN_PREFIX}${name}`);
      return `${type} ${PIN_PREFIX}${name}`;
    });
  }
  return text.replace('{', `{${copies.map((copy) => ` __attribute__((unused)) ${copy};`).join('')}`);
}

function pinFunction(source: GeneratedC, definition: CFunction, pinning: Pinning): Buffer {
  let text = pinSignature(source, definition);
  for (let line = definition.openingLine + 1; line <= definition.lastLine; line++) {
    text += source
      .rawText(line)
      .replace(DECLARATIONS[pinning], '$1volatile ')
      .replace(STORE, `${BARRIER} $& ${BARRIER}`);
  }
  return Buffer.from(text, 'latin1');
}

/**
 * Edits wasm2c's output so that an optimizing compiler keeps every function whole, and every Wasm local in memory.
 * With `operands`, the operand stack stays in memory too. No line moves.
 */
export function pin(generatedC: Uint8Array, pinning: Pinning): Uint8Array {
  const source = new GeneratedC(Buffer.from(generatedC.buffer, generatedC.byteOffset, generatedC.length), 'the file');
  if (source.pinning === pinning) return generatedC;
  if (source.pinning) throw artifactError('it is already pinned in another way: run wasm2c again first');
  if (source.text(2).startsWith('#ifndef'))
    throw artifactError('this is the header that wasm2c wrote: give the .c file');
  const parts: Uint8Array[] = [Buffer.from(`${BANNER}, ${PIN_MARKS[pinning]} */ ${IGNORE_ATTRIBUTES}\n`)];
  let next = 2;
  for (const definition of source.functions.filter(({ kind }) => kind === 'guest' || kind === 'tailCallee')) {
    parts.push(source.lines(next, definition.firstLine), pinFunction(source, definition, pinning));
    next = definition.lastLine + 1;
  }
  return Buffer.concat([...parts, source.lines(next, source.lineCount + 1)]);
}
