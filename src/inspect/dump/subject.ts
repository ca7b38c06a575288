import { describeModule } from '../../../transform/describe.js';
import { DW_FORM } from '../../read/dwarf/constants.js';
import { dwarfOf } from '../../read/dwarf/load.js';
import { splitFileParts } from '../../read/dwarf/split.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { isElf } from '../../read/elf/codec.js';
import { NativeImage } from '../../read/elf/native-image.js';
import type { Inflate } from '../../read/elf/reader.js';
import { InputError } from '../../read/errors.js';
import { coreModules, selectModule } from '../../read/wasm/component.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { isComponent, isWasm } from '../../read/wasm/sections.js';
import { quietly } from '../entries.js';
import type { SourceOptions } from '../options.js';
import type { CodeSymbol } from './addresses.js';
import type { Dump, DumpModule } from './types.js';

/** What there is to dump in a file, whichever kind it is. */
export interface Subject {
  heading: Pick<Dump, 'format' | 'arch' | 'modules' | 'module'>;
  symbols: CodeSymbol[];
  units: Unit[];
  damage: string[];
  image?: NativeImage;
}

function elfSubject(bytes: Uint8Array, inflate?: Inflate): Subject {
  const image = new NativeImage(bytes, inflate);
  const dwarf = image.readDwarf();
  const symbols = image.functions;
  return { heading: { format: 'elf', arch: image.arch }, symbols, units: dwarf.units, damage: dwarf.damage, image };
}

function summarize(module: WasmModule, index: number, stable: boolean): DumpModule {
  const name = module.names.module;
  return {
    index,
    ...(name === undefined ? {} : { name }),
    functions: module.bodies.length,
    hasDwarf: module.sections.some(({ name }) => name.startsWith('.debug_info')),
    ...(stable ? {} : { codeStart: module.codeStart }),
  };
}

/** The units, and the type units that only a package's index leads to. */
function withPackagedTypes(units: Unit[]): Unit[] {
  const all = new Set(units);
  for (const unit of all) {
    if (!unit.skeleton && !unit.isTypeUnit) continue;
    for (let index = 0; index < (quietly(() => unit.entries.count) ?? 0); index++) {
      const entry = unit.entry(index);
      for (const { name, form } of entry.abbreviation.specs) {
        if (form === DW_FORM.ref_sig8) all.add(quietly(() => entry.reference(name))?.unit ?? unit);
      }
    }
  }
  return [...all];
}

function moduleContents(module: WasmModule, options: SourceOptions): Omit<Subject, 'heading'> {
  const info = describeModule(module, { ...options, asWritten: true });
  const files = new Set(info.units.flatMap(({ skeleton, dwarf }) => (skeleton ? [skeleton.dwarf, dwarf] : dwarf)));
  if (files.size === 0) files.add(dwarfOf(module));
  return {
    symbols: module.bodies.map(({ index, start, end }) => {
      return { name: module.functionName(index), index, address: start, size: end - start };
    }),
    units: withPackagedTypes([...files].flatMap(({ units }) => units)),
    damage: info.problems.map(({ detail }) => detail),
  };
}

function wasmSubject(bytes: Uint8Array, options: SourceOptions, stable: boolean): Subject {
  const cores = coreModules(bytes);
  if (cores[0]?.custom('.debug_info.dwo') && cores[0].code.length === 0) {
    const files = splitFileParts(cores[0].bytes);
    const [units, damage] = [files.flatMap(({ units }) => units), files.flatMap(({ damage }) => damage)];
    return { heading: { format: 'split' }, symbols: [], units, damage };
  }
  const modules = cores.map((module, index) => summarize(module, index, stable));
  const format = isComponent(bytes) ? 'component' : 'module';
  const candidates = modules.length === 1 ? modules : modules.filter(({ hasDwarf }) => hasDwarf);
  const index = options.module ?? (candidates.length === 1 ? candidates[0].index : undefined);
  if (index === undefined) return { heading: { format, modules }, symbols: [], units: [], damage: [] };
  const module = cores[index] ?? selectModule(bytes, index);
  return { heading: { format, modules, module: index }, ...moduleContents(module, options) };
}

export function subjectOf(bytes: Uint8Array, options: SourceOptions, stable: boolean, inflate?: Inflate): Subject {
  if (isElf(bytes)) return elfSubject(bytes, inflate);
  if (isWasm(bytes)) return wasmSubject(bytes, options, stable);
  throw new InputError('neither a WebAssembly file nor an ELF file');
}
