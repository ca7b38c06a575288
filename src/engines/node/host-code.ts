import { imageParts } from '../../../transform/image.js';
import { Translator } from '../../../transform/translator.js';
import { DebugOutput } from '../../../writer/debug-output.js';
import { type Address, isTraced, mappings, readBytes } from '../../jit/native.js';
import { GUARD_SIZE, registerGuardedImage, sweepImages } from '../../jit/register.js';
import { parseMap } from '../../map/parse.js';
import type { MapStub } from '../../map/types.js';
import { WasmModule } from '../../read/wasm/module.js';
import { V8_MAJOR } from '../shared/javascript/features.js';
import { ARCH, frameRows, hasMarker, IN_FRAME, opensFrame } from './processor.js';
import { builtinsRange, type CodeObject, codeRange } from './v8.js';

export const EMPTY_MODULE = Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0);

/** The guard of the image that describes each wrapper. V8 shares wrappers, and announces them again. */
const wrapperGuards = new Map<Address, Address>();

/** The `unnamed` stubs get unwind rows, but no section or symbol. */
function registerStubs(guard: Address, named: MapStub[], unnamed: MapStub[] = []): void {
  const map = parseMap({ version: 1, arch: ARCH.map, functions: [], stubs: [...named, ...unnamed] });
  const output = new DebugOutput();
  new Translator(new WasmModule(EMPTY_MODULE)).translateParsed(map, output, 'functions');
  output.symbols.splice(named.length);
  registerGuardedImage(imageParts(map, output), guard);
}

/** The builtins lie in Node's own text, where a second section would hide the rest of that text from LLDB. */
function registerJavaScript(guards: Set<Address>): void {
  const [code, builtins] = [codeRange(), builtinsRange()];
  const guard = code.address + code.size - GUARD_SIZE;
  if (guards.has(guard)) return;
  const stub = (range: typeof code): MapStub => ({ name: 'JavaScript', ...range, frame: [IN_FRAME] });
  // V8 may have copied the builtins into the code range.
  const isApart = builtins.address < code.address || builtins.address >= code.address + code.size;
  registerStubs(guard, [stub(code)], isApart ? [stub(builtins)] : []);
}

/**
 * Drops the images of code that V8 has freed, and describes the frames between Wasm and the host. V8 describes none,
 * and without them GDB's backtrace goes astray at the first JavaScript frame.
 */
export function registerHostCode(announced: CodeObject[]): void {
  const guards = sweepImages();
  registerJavaScript(guards);
  for (const [address, guard] of wrapperGuards) if (!guards.has(guard)) wrapperGuards.delete(address);
  const added = announced.filter(
    ({ address, size }) => !wrapperGuards.has(address) && !guards.has(address) && !hasMarker(readBytes(address, size)),
  );
  if (added.length === 0) return;
  const stubs = added.map(({ address, size }) => {
    wrapperGuards.set(address, added[0].address);
    return { name: 'wasm-to-js', address, size, frame: frameRows(readBytes(address, size)) };
  });
  registerStubs(added[0].address, stubs);
}

const CODE_ALIGNMENT = 64;
const codeEnds = new WeakMap<WebAssembly.Module, Address>();

export function noteEndOfCode(compiled: WebAssembly.Module, announced: CodeObject[]): void {
  const last = announced.at(-1);
  if (last && V8_MAJOR < 12) codeEnds.set(compiled, last.address + last.size);
}

/**
 * An import with another number of parameters than its type gets its wrapper during instantiation, and V8 11 does not
 * announce that. Such wrappers follow the module's other code, and zeros follow them.
 */
export function unannouncedWrappers(instantiated: WebAssembly.Module): CodeObject[] {
  const from = codeEnds.get(instantiated);
  const limit = from && isTraced() && mappings().find(({ start, end }) => start < from && from <= end)?.end;
  const found: CodeObject[] = [];
  if (!limit) return found;
  for (let address = Math.ceil(from / CODE_ALIGNMENT) * CODE_ALIGNMENT; address < limit; address += CODE_ALIGNMENT) {
    const code = readBytes(address, CODE_ALIGNMENT);
    if (code.every((byte) => byte === 0)) break;
    if (opensFrame(code)) found.push({ address, size: 0, positions: [] });
    if (found.length > 0) found[found.length - 1].size += CODE_ALIGNMENT;
  }
  return found;
}
