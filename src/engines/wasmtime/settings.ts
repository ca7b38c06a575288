import { artifactCursor, artifactError, type ElfFile } from '../../native/elf.js';
import { type Cursor, decodeText } from '../../read/cursor.js';

export const OLDEST_VERSION = 29;
export const NEWEST_VERSION = 51;

export const ENGINE_SECTION = '.wasmtime.engine';

/** How an artifact was compiled. */
export interface Settings {
  /** The major version. */
  version: number;
  winch: boolean;
  /** Wasmtime wrote DWARF of its own. */
  debugInfo: boolean;
  /** Cranelift's optimizer ran, so code may have left its place. */
  optimized: boolean;
  /** Cranelift may have inlined one Wasm function into another. */
  inlining: boolean;
}

const PULLEY_FLAGS = 4 | 8;
const FLAG_IS_TEXT = 0;
const DEFAULT_FUEL_COSTS = 1;
const INLINING_SINCE = 36;
const INLINING_MODES_SINCE = 45;
const NO_INLINING = 4;

/** The major version of a release whose layouts are known. */
export function supportedVersion(text: string): number | undefined {
  const version = Number(/^(\d+)(\.\d+\.\d+)?$/.exec(text)?.[1]);
  return version >= OLDEST_VERSION && version <= NEWEST_VERSION ? version : undefined;
}

function readVersion(cursor: Cursor): number {
  const text = decodeText(cursor.take(cursor.u8()));
  const version = supportedVersion(text);
  if (version) return version;
  throw artifactError(
    `the layouts of Wasmtime version ${JSON.stringify(text)} are not known: ` +
      `compile with a release from ${OLDEST_VERSION} to ${NEWEST_VERSION} that keeps its own version text`,
  );
}

function readFlags(cursor: Cursor): Map<string, string | number> {
  return new Map(cursor.vector(() => [cursor.name(), cursor.u8() === FLAG_IS_TEXT ? cursor.name() : cursor.u8()]));
}

/** Walks Wasmtime's `Tunables` as far as `winch_callable` and `inlining`. */
function readTunables(cursor: Cursor, version: number): Pick<Settings, 'debugInfo' | 'winch' | 'inlining'> {
  const hasCollector = cursor.u8() === 1;
  if (hasCollector) cursor.uleb();
  for (let memorySizes = 3; memorySizes > 0; memorySizes--) cursor.uleb();
  const debugInfo = cursor.u8() === 1;
  const switchesUpToFuel = 2 + Number(version >= 39) + Number(version >= 47);
  cursor.skip(switchesUpToFuel);
  if (version >= 43 && cursor.u8() !== DEFAULT_FUEL_COSTS) {
    throw artifactError('it was compiled with a table of fuel costs, whose layout is not known: use the default costs');
  }
  cursor.skip(7);
  const winch = cursor.u8() === 1;
  cursor.skip(2);
  const off = version >= INLINING_MODES_SINCE ? NO_INLINING : 0;
  return { debugInfo, winch, inlining: version >= INLINING_SINCE && cursor.u8() !== off };
}

/** Reads the engine record: a format byte, the version text, and then a postcard encoding of the settings. */
export function readSettings(elf: ElfFile): Settings {
  if (elf.header.flags & PULLEY_FLAGS) {
    throw artifactError('it holds Pulley bytecode, which a native debugger cannot run: compile for a native target');
  }
  const cursor = artifactCursor(elf.section(ENGINE_SECTION)?.data ?? new Uint8Array(), ENGINE_SECTION);
  if (cursor.u8() !== 0) cursor.fail('unknown format', 0);
  const version = readVersion(cursor);
  const target = cursor.name();
  if (target.includes('windows')) throw artifactError(`the target ${target} is not supported: compile for Linux`);
  const optimization = readFlags(cursor).get('opt_level');
  readFlags(cursor);
  const tunables = readTunables(cursor, version);
  return { version, ...tunables, optimized: !tunables.winch && optimization !== 'none' };
}
