import { ByteWriter } from '../../../../writer/bytes.js';
import type { InstructionReader } from '../../../read/wasm/instructions.js';
import type { WasmModule } from '../../../read/wasm/module.js';
import { SECTION } from '../../../read/wasm/sections.js';
import { assemble, OPCODES, TYPE_CODE } from '../../../wasm/assemble.js';
import { writeSized } from '../../../wasm/edit-module.js';

export interface AddedImport {
  module: string;
  name: string;
  /** Such as `i32 i32 -> i64`. */
  type: string;
}

interface Definition {
  type: number;
  /** The names of the parameters and then the locals. */
  names: string[];
  localTypes: string[];
  text: string;
}

export const EXTERNAL = { function: 0, table: 1, memory: 2, global: 3 } as const;
const FUNCTION_TYPE = 0x60;
const utf8 = new TextEncoder();

const wordsOf = (text: string = ''): string[] => text.match(/\S+/g) ?? [];
const typeOf = (word: string): string => word.replace(/.*:/, '');

export const writeName = (out: ByteWriter, name: string): ByteWriter => writeSized(out, utf8.encode(name));

/** Text that gives one of the module's instructions as it is. */
export function instructionText({ module }: Additions, { offset, nextOffset }: InstructionReader): string {
  return `#${Array.from(module.code.subarray(offset, nextOffset), (byte) => byte.toString(16).padStart(2, '0')).join('')}`;
}

/** The items that are added to one section. */
export class Items {
  count = 0;
  readonly out = new ByteWriter();

  add(): ByteWriter {
    this.count++;
    return this.out;
  }
}

/**
 * What is added to a module. Its functions are then: its own imports, the added ones, one added function that is called
 * so often that it needs a short index, its own functions, and the other added ones.
 */
export class Additions {
  private readonly sections = new Map<number, Items>();
  private readonly types = new Map<string, number>();
  private readonly globals = new Map<string, number>();
  private readonly functions = new Map<string, number>();
  private readonly definitions = new Map<string, Definition>();
  /** The added functions, in order. */
  private readonly order: string[];
  private readonly shift: number;

  constructor(
    readonly module: WasmModule,
    imports: AddedImport[],
    first: string,
  ) {
    const added = this.section(SECTION.import);
    for (const { module: from, name, type } of imports) {
      const own = module.imports.find((item) => item.kind === 'function' && item.module === from && item.name === name);
      this.functions.set(name, own?.index ?? module.importCounts.function + added.count);
      if (!own) writeName(writeName(added.add(), from), name).u8(EXTERNAL.function).uleb(this.type(type));
    }
    this.order = [first];
    this.functions.set(first, module.importCounts.function + added.count);
    this.shift = added.count + 1;
  }

  section(id: number): Items {
    const items = this.sections.get(id) ?? new Items();
    this.sections.set(id, items);
    return items;
  }

  type(signature: string): number {
    const lists = [0, 1].map((side) => wordsOf(signature.split('->')[side]).map(typeOf));
    const key = lists.join(';');
    if (!this.types.has(key)) {
      this.types.set(key, this.module.types.length + this.types.size);
      const out = this.section(SECTION.type).add().u8(FUNCTION_TYPE);
      for (const list of lists) out.uleb(list.length).bytes(list.map((type) => TYPE_CODE[type]));
    }
    return this.types.get(key) as number;
  }

  /** A mutable global. Asking again gives the same index. */
  global(name: string, type: 'i32' | 'i64', initial: number = 0): number {
    if (!this.globals.has(name)) {
      this.globals.set(name, this.module.globals.length + this.globals.size);
      const out = this.section(SECTION.global).add().u8(TYPE_CODE[type]).u8(1);
      out.u8(OPCODES[`${type}.const`]).sleb(initial).u8(OPCODES.end);
    }
    return this.globals.get(name) as number;
  }

  export(name: string, kind: keyof typeof EXTERNAL, index: number): void {
    writeName(this.section(SECTION.export).add(), name).u8(EXTERNAL[kind]).uleb(index);
  }

  /** Defines a function, unless there is one of that name. `signature` is like `$at:i32 -> i64`. */
  func(name: string, signature: string, locals: string, text: string | (() => string)): number {
    if (!this.definitions.has(name)) {
      const names = [...wordsOf(signature.split('->')[0]), ...wordsOf(locals)].map((word) => word.split(/[$:]/)[1]);
      const definition = { type: this.type(signature), names, localTypes: wordsOf(locals).map(typeOf), text: '' };
      this.definitions.set(name, definition);
      definition.text = typeof text === 'string' ? text : text();
    }
    return this.indexOf(name);
  }

  /** Of an import, or of an added function, which may be defined later. */
  indexOf(name: string): number {
    if (!this.functions.has(name))
      this.functions.set(name, this.module.functionTypes.length + this.shift + this.order.push(name) - 2);
    return this.functions.get(name) as number;
  }

  /** The new index of one of the module's own functions. */
  renumbered(index: number): number {
    return index < this.module.importCounts.function ? index : index + this.shift;
  }

  assemble(out: ByteWriter, text: string, locals: string[] = []): ByteWriter {
    return assemble(out, text, (space, name) => {
      if (space === 'function') return this.indexOf(name);
      const index = space === 'local' ? locals.indexOf(name) : (this.globals.get(name) ?? -1);
      if (index < 0) throw new Error(`there is no ${space} ${name}`);
      return index;
    });
  }

  /** The added functions in order, once all are defined. */
  finishFunctions(): { name: string; index: number; type: number; body: Uint8Array }[] {
    return this.order.map((name) => {
      const definition = this.definitions.get(name);
      if (!definition) throw new Error(`there is no function ${name}`);
      const { type, names, localTypes, text } = definition;
      const out = new ByteWriter().uleb(localTypes.length);
      for (const local of localTypes) out.u8(1).u8(TYPE_CODE[local]);
      return { name, index: this.indexOf(name), type, body: this.assemble(out, `${text}\nend`, names).view() };
    });
  }
}
