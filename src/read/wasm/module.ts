import { Cursor } from '../cursor.js';
import { InputError } from '../errors.js';
import type { CodeOffset, FileOffset } from '../offsets.js';
import { floorIndex } from '../search.js';
import { type Constant, readConstant } from './constant.js';
import { type Names, readNames } from './names.js';
import { isComponent, readSections, SECTION, type Section } from './sections.js';
import { type DefinedType, type FunctionType, readTypeSection, readValueType, type ValueType } from './types.js';

const EXTERNAL_KINDS = ['function', 'table', 'memory', 'global', 'tag'] as const;
export type ExternalKind = (typeof EXTERNAL_KINDS)[number];

export interface Import {
  module: string;
  name: string;
  kind: ExternalKind;
  /** Its index among the module's functions, tables, memories, globals or tags. */
  index: number;
}

export interface Export {
  name: string;
  kind: ExternalKind;
  index: number;
}

/** Of a memory or a table. */
export interface Limits {
  min: number;
  max?: number;
  shared: boolean;
  is64: boolean;
}

export interface Global {
  type: ValueType;
  mutable: boolean;
  /** Absent for an import. */
  initial?: Constant;
}

export interface Body {
  /** The function's index, imports counted. */
  index: number;
  /** The local declarations, just after the size field. */
  start: CodeOffset;
  /** One past the last `end`. */
  end: CodeOffset;
}

interface Locals {
  types: ValueType[];
  firstInstruction: CodeOffset;
}

/** Engines refuse more than 50,000. */
const MAX_LOCALS = 1_000_000;

function readLimits(cursor: Cursor): Limits {
  const flags = cursor.u8();
  const min = cursor.uleb();
  const max = flags & 1 ? cursor.uleb() : undefined;
  if (flags & 8) cursor.uleb();
  return { min, max, shared: (flags & 2) !== 0, is64: (flags & 4) !== 0 };
}

function readKind(cursor: Cursor): ExternalKind {
  return EXTERNAL_KINDS[cursor.u8()] ?? cursor.fail('unknown kind of import or export', cursor.pos - 1);
}

/** A view of one core module. Every index space counts imports first, as Wasm does. */
export class WasmModule {
  readonly bytes: Uint8Array;
  readonly sections: Section[];
  readonly types: DefinedType[];
  readonly imports: Import[];
  readonly exports: Export[];
  readonly importCounts: Record<ExternalKind, number> = { function: 0, table: 0, memory: 0, global: 0, tag: 0 };
  /** The type index of each function. */
  readonly functionTypes: number[] = [];
  readonly tables: Limits[] = [];
  readonly memories: Limits[] = [];
  readonly globals: Global[] = [];
  /** The type index of each tag. */
  readonly tags: number[] = [];
  /** The code section's payload, which code offsets index. */
  readonly code: Uint8Array;
  /** Where `code` starts in the input file: a file offset less this is a code offset. */
  readonly codeStart: FileOffset;
  readonly bodies: Body[];
  /** The room of `instructionOffsets`, with its last answer. */
  readonly lastScan = { body: undefined as Body | undefined, room: new Int32Array(), offsets: new Int32Array() };
  private readonly bodyStarts: Uint32Array;
  private cachedNames: Names | undefined = undefined;
  private lastLocals: { body: Body; locals: Locals } | undefined = undefined;

  constructor(
    given: Uint8Array,
    /** Where the module starts in the component that holds it. `sections` count from the module's own start. */
    readonly fileOffset: FileOffset = 0,
  ) {
    // Node's `Buffer` makes views slowly, and is a second kind of array for every hot loop to tell apart.
    const bytes = new Uint8Array(given.buffer, given.byteOffset, given.length);
    this.bytes = bytes;
    if (isComponent(bytes)) throw new InputError('a core module was expected, but this is a component');
    this.sections = readSections(bytes);
    const typeSection = this.open(SECTION.type);
    this.types = typeSection ? readTypeSection(typeSection) : [];
    this.imports = this.items(SECTION.import, (cursor) => this.readImport(cursor));
    for (const kind of EXTERNAL_KINDS) this.items(SECTION[kind], (cursor) => this.readDefinition(cursor, kind));
    this.exports = this.items(SECTION.export, (c) => ({ name: c.name(), kind: readKind(c), index: c.uleb() }));

    const { start, end } = this.sections.find(({ id }) => id === SECTION.code) ?? { start: 0, end: 0 };
    this.code = bytes.subarray(start, end);
    this.codeStart = fileOffset + start;
    this.bodies = this.items(SECTION.code, (cursor, position) => ({
      index: this.importCounts.function + position,
      start: cursor.skip(cursor.uleb()) - start,
      end: cursor.pos - start,
    }));
    this.bodyStarts = Uint32Array.from(this.bodies, (body) => body.start);
  }

  get names(): Names {
    this.cachedNames ??= readNames(this.custom('name'));
    return this.cachedNames;
  }

  /** The contents of the last custom section with that name. */
  custom(name: string): Uint8Array | undefined {
    const section = this.sections.findLast((section) => section.id === SECTION.custom && section.name === name);
    return section && this.bytes.subarray(section.start, section.end);
  }

  /** A cursor over a standard section's contents. */
  open(id: number): Cursor | undefined {
    const section = this.sections.find((section) => section.id === id);
    return section && new Cursor(this.bytes, 'Wasm module', section.start, section.end);
  }

  body(functionIndex: number): Body | undefined {
    return this.bodies[functionIndex - this.importCounts.function];
  }

  bodyAt(offset: CodeOffset): Body | undefined {
    const position = floorIndex(this.bodyStarts, offset);
    return position >= 0 && offset < this.bodies[position].end ? this.bodies[position] : undefined;
  }

  functionName(functionIndex: number): string {
    return this.names.functions.get(functionIndex) || `wasm-function[${functionIndex}]`;
  }

  functionTypeAt(typeIndex: number): FunctionType {
    const type = this.types[typeIndex];
    if (type?.kind !== 'func') throw new InputError(`Wasm module: type ${typeIndex} is not a function type`);
    return type;
  }

  signature(functionIndex: number): FunctionType {
    return this.functionTypeAt(this.functionTypes[functionIndex]);
  }

  /** The types of a body's locals, parameters first, and where its first instruction is. */
  locals(body: Body): Locals {
    if (this.lastLocals?.body !== body) this.lastLocals = { body, locals: this.readLocals(body) };
    return this.lastLocals.locals;
  }

  private readLocals(body: Body): Locals {
    const cursor = new Cursor(this.code, 'code section', body.start, body.end);
    const types = [...this.signature(body.index).params];
    for (let groups = cursor.count(); groups > 0; groups--) {
      const count = cursor.uleb();
      if (types.length + count > MAX_LOCALS) cursor.fail(`a function has more than ${MAX_LOCALS} locals`);
      const type = readValueType(cursor);
      for (let i = 0; i < count; i++) types.push(type);
    }
    return { types, firstInstruction: cursor.pos };
  }

  private items<T>(id: number, readItem: (cursor: Cursor, position: number) => T): T[] {
    const cursor = this.open(id);
    return cursor ? cursor.vector((position) => readItem(cursor, position)) : [];
  }

  private readImport(cursor: Cursor): Import {
    const module = cursor.name();
    const name = cursor.name();
    const kind = readKind(cursor);
    this.readDeclaration(cursor, kind);
    return { module, name, kind, index: this.importCounts[kind]++ };
  }

  private readDefinition(cursor: Cursor, kind: ExternalKind): void {
    const hasInitialElement = kind === 'table' && cursor.bytes[cursor.pos] === 0x40;
    if (hasInitialElement) cursor.skip(2);
    this.readDeclaration(cursor, kind);
    if (hasInitialElement) readConstant(cursor);
    if (kind === 'global') this.globals[this.globals.length - 1].initial = readConstant(cursor);
  }

  private readDeclaration(cursor: Cursor, kind: ExternalKind): void {
    if (kind === 'function') this.functionTypes.push(cursor.uleb());
    else if (kind === 'memory') this.memories.push(readLimits(cursor));
    else if (kind === 'global') this.globals.push({ type: readValueType(cursor), mutable: (cursor.u8() & 1) !== 0 });
    else if (kind === 'table') {
      readValueType(cursor);
      this.tables.push(readLimits(cursor));
    } else {
      cursor.u8();
      this.tags.push(cursor.uleb());
    }
  }
}
