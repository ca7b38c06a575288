import { Dwarf } from '../../read/dwarf/dwarf.js';
import { dwarfOf } from '../../read/dwarf/load.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { isElf } from '../../read/elf.js';
import { InputError } from '../../read/errors.js';
import { coreModules, selectModule } from '../../read/wasm/component.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { isComponent, isWasm } from '../../read/wasm/sections.js';
import { debugInfoOf, type SourceOptions } from '../debug-info.js';
import type { CodeSymbol } from './addresses.js';
import { NativeImage } from './elf.js';
import type { Dump, DumpModule } from './types.js';

/** What there is to dump in a file, whichever kind it is. */
export interface Subject {
  heading: Pick<Dump, 'format' | 'arch' | 'modules' | 'module'>;
  symbols: CodeSymbol[];
  units: Unit[];
  damage: string[];
  image?: NativeImage;
}

function elfSubject(bytes: Uint8Array): Subject {
  const image = new NativeImage(bytes);
  const names = image.headers.map(({ name }) => name).filter((name) => name.startsWith('.debug_'));
  const dwarf = new Dwarf(new Map(names.map((name) => [name, image.contents(name) as Uint8Array])), 'artifact');
  const symbols = image.symbols.filter(({ isFunction, size }) => isFunction && size > 0);
  return { heading: { format: 'elf', arch: image.arch }, symbols, units: dwarf.units, damage: dwarf.damage, image };
}

function describeModule(module: WasmModule, index: number, stable: boolean): DumpModule {
  const name = module.names.module;
  return {
    index,
    ...(name === undefined ? {} : { name }),
    functions: module.bodies.length,
    hasDwarf: module.sections.some(({ name }) => name.startsWith('.debug_info')),
    ...(stable ? {} : { codeStart: module.codeStart }),
  };
}

function moduleContents(module: WasmModule, options: SourceOptions): Omit<Subject, 'heading'> {
  const info = debugInfoOf(module, options);
  const files = new Set(info.units.flatMap(({ skeleton, dwarf }) => (skeleton ? [skeleton.dwarf, dwarf] : dwarf)));
  if (files.size === 0) files.add(dwarfOf(module));
  return {
    symbols: module.bodies.map(({ index, start, end }) => {
      return { name: module.functionName(index), index, address: start, size: end - start };
    }),
    units: [...files].flatMap(({ units }) => units),
    damage: info.problems.map(({ detail }) => detail),
  };
}

function wasmSubject(bytes: Uint8Array, options: SourceOptions, stable: boolean): Subject {
  const cores = coreModules(bytes);
  const modules = cores.map((module, index) => describeModule(module, index, stable));
  const format = isComponent(bytes) ? 'component' : 'module';
  const candidates = modules.length === 1 ? modules : modules.filter(({ hasDwarf }) => hasDwarf);
  const index = options.module ?? (candidates.length === 1 ? candidates[0].index : undefined);
  if (index === undefined) return { heading: { format, modules }, symbols: [], units: [], damage: [] };
  const module = cores[index] ?? selectModule(bytes, index);
  return { heading: { format, modules, module: index }, ...moduleContents(module, options) };
}

export function subjectOf(bytes: Uint8Array, options: SourceOptions, stable: boolean): Subject {
  if (isElf(bytes)) return elfSubject(bytes);
  if (isWasm(bytes)) return wasmSubject(bytes, options, stable);
  throw new InputError('neither a WebAssembly file nor an ELF file');
}
