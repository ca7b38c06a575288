import { type DraftFunction, type DraftMap, DraftOffsets } from '../../map/draft.js';
import type { MapStub } from '../../map/types.js';
import type { ElfFile, ElfSection } from '../../native/elf.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { type AddressMap, readAddressMap } from './address-map.js';
import { CompiledFunction, type ValueSource } from './function.js';
import { disownMovedCode } from './moved-code.js';
import { locateCode } from './origin.js';
import { Outline } from './outline.js';
import { chooseRoute, type Route } from './route.js';
import { readSettings, type Settings } from './settings.js';
import { type Routine, type Routines, readRoutines, type WasmRoutine } from './symbols.js';
import { calleeSaved, Unwinder } from './unwind.js';
import { instanceState } from './vmcontext.js';

const COMPONENT_FLAG = 2;

/** Derives the offset maps of one `.cwasm`. */
export class MapBuilder {
  readonly isComponent: boolean;
  private readonly settings: Settings;
  private readonly addressMap: AddressMap;
  private readonly routines: Routines;
  private readonly route: Route;
  private readonly unwinder: Unwinder;
  private readonly calleeSaved: string[];

  constructor(
    private readonly elf: ElfFile,
    text: ElfSection,
  ) {
    this.isComponent = (elf.header.flags & COMPONENT_FLAG) !== 0;
    this.settings = readSettings(elf);
    this.addressMap = readAddressMap(elf, this.settings.version);
    this.routines = readRoutines(elf, text);
    this.route = chooseRoute(elf, this.settings);
    this.unwinder = new Unwinder(elf, text);
    this.calleeSaved = calleeSaved(elf.arch);
  }

  /** One map for each module that has code. The chosen one, or the first, also has the code that belongs to none. */
  build(modules: WasmModule[], chosen?: number): DraftMap[] {
    const adapters = [...this.routines.functions].flatMap(([index, own]) => (index < modules.length ? [] : own));
    const maps = modules
      .map((module, index) => this.moduleMap(module, index))
      .filter((_, i) => modules[i].bodies.length);
    const host = maps.find(({ module }) => module?.index === chosen) ?? maps.at(0);
    if (host) {
      host.stubs = [
        ...this.routines.trampolines.map((routine) => this.stub(routine)),
        ...adapters.map((routine) => ({ ...this.stub(routine), forwards: true })),
      ];
    }
    return maps;
  }

  notes(modules: WasmModule[]): string[] {
    const routines = modules.flatMap((_, index) => this.routines.functions.get(index) ?? []);
    const lack = this.isComponent ? 'no lines' : 'no variables';
    const inlined = `code that Wasmtime inlined has ${lack}: compile with -C inlining=n`;
    return [...this.route.notes(routines), ...(this.settings.inlining ? [inlined] : [])];
  }

  private moduleMap(module: WasmModule, index: number): DraftMap {
    const { elf, addressMap, settings } = this;
    const routines = this.routines.functions.get(index) ?? [];
    const outline = new Outline(module);
    const codeStart = locateCode(outline, routines, { elf, addressMap, mayInline: settings.inlining });
    const values = this.route.valuesOf(index);
    const describe = (routine: WasmRoutine, hasSource: boolean): DraftFunction =>
      this.describe(new CompiledFunction(outline, routine, addressMap, codeStart), values, hasSource);
    return {
      version: 1,
      arch: elf.arch,
      module: { index },
      ...instanceState(module, settings.version),
      abiResults: elf.arch === 'x86_64' ? ['i32', 'i64', 'f32', 'f64', 'v128'] : [],
      *functions(hasSource) {
        for (const routine of routines) yield describe(routine, hasSource(routine.index));
      },
    };
  }

  private describe(compiled: CompiledFunction, source: ValueSource, hasSource: boolean): DraftFunction {
    const { routine } = compiled;
    const exits = this.unwinder.exits(routine);
    compiled.ownExits(exits);
    const values = source(compiled, hasSource || compiled.inlined.size > 0);
    if (this.route.codeMoves) disownMovedCode(compiled);
    // In a component, the position could be in an adapter that is not in the file.
    if (!this.isComponent) compiled.ownInlinedCode();
    compiled.joinRows();
    return {
      index: routine.index,
      address: routine.address,
      size: routine.size,
      offsets: new DraftOffsets(compiled.starts, compiled.owners),
      values,
      frame: this.unwinder.rows(routine, exits),
      clobbered: this.clobberedBy(routine),
    };
  }

  private stub(routine: Routine): MapStub {
    const { name, address, size } = routine;
    return { name, address, size, frame: this.unwinder.rows(routine), clobbered: this.clobberedBy(routine) };
  }

  /** Winch's convention preserves no register, and without `.eh_frame` it is not known where they are saved. */
  private clobberedBy(routine: Routine): string[] | undefined {
    return this.settings.winch || !this.unwinder.describes(routine) ? this.calleeSaved : undefined;
  }
}
