import { artifactError } from '../../native/elf.js';
import { BANNER, type CFunction, GeneratedC, PIN_PREFIX, PINNED } from './generated-c.js';

/** Clang does not know `noipa`, and needs only `noinline`. */
const FIRST_LINE = `${BANNER}, ${PINNED} */ _Pragma("GCC diagnostic ignored \\"-Wattributes\\"")`;
const KEEP_WHOLE = '__attribute__((noinline, noipa)) ';
/** Holds back no instruction, but keeps a store to linear memory or a global from moving past later statements. */
const BARRIER = ' __asm__ volatile("" ::: "memory");';

const NUMERIC_DECLARATION = /^(\s+(?:u32|u64|f32|f64|v128) )(?!volatile |tmp\b)/;
const NUMERIC_PARAMETER = /\b(u32|u64|f32|f64|v128) (?:volatile )?(\w+)(?=[,)])/g;
const STORE = /^\s+(?:\w+_store\w*\(|\(?\*?instance->\w+\)? = |memory_\w+\().*;/;

function pinFunction(source: GeneratedC, definition: CFunction): string {
  const { firstLine, openingLine, lastLine, instanceType } = definition;
  // GCC would describe a volatile parameter by its value on entry, so each one is copied instead.
  let copies = instanceType
    ? ` ${instanceType}* volatile ${PIN_PREFIX}instance = instance; (void)${PIN_PREFIX}instance;`
    : '';
  let text = KEEP_WHOLE;
  for (let line = firstLine; line <= openingLine; line++) {
    text += source.rawText(line).replace(NUMERIC_PARAMETER, (_, type, name) => {
      copies += ` ${type} volatile ${name} = ${PIN_PREFIX}${name};`;
      return `${type} ${PIN_PREFIX}${name}`;
    });
  }
  text = text.replace('{', `{${copies}`);
  for (let line = openingLine + 1; line <= lastLine; line++) {
    text += source.rawText(line).replace(NUMERIC_DECLARATION, '$1volatile ').replace(STORE, `$&${BARRIER}`);
  }
  return text;
}

/**
 * Edits wasm2c's output so that an optimizing compiler keeps every function whole, and every Wasm local and
 * operand in memory. No line moves.
 */
export function pin(generatedC: Uint8Array): Uint8Array {
  const source = new GeneratedC(Buffer.from(generatedC.buffer, generatedC.byteOffset, generatedC.length), 'the file');
  if (source.isPinned) return generatedC;
  const definitions = source.functions.filter(({ kind }) => kind === 'guest' || kind === 'tailCallee');
  if (definitions.length === 0 && source.text(2).startsWith('#ifndef')) {
    throw artifactError('this is the header that wasm2c wrote: give the .c file');
  }
  const parts: Uint8Array[] = [Buffer.from(`${FIRST_LINE}\n`)];
  let next = 2;
  for (const definition of definitions) {
    parts.push(source.lines(next, definition.firstLine), Buffer.from(pinFunction(source, definition), 'latin1'));
    next = definition.lastLine + 1;
  }
  return Buffer.concat([...parts, source.lines(next, source.lineCount + 1)]);
}
