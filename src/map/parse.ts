import { tolerate } from '../read/errors.js';
import { END } from '../read/offsets.js';
import { DraftOffsets } from './draft.js';
import { isExtension, isNatural, JsonNode } from './json-node.js';
import { allocateColumns, NO_INSTRUCTION, type OffsetColumns, unpackColumns } from './packed.js';
import { PlaceParser } from './parse-place.js';
import {
  type FrameRow,
  type Inline,
  type NativeCode,
  type Offsets,
  OUTERMOST,
  type ParsedFunction,
  type ParsedMap,
  type ParsedStub,
  type ValueRange,
} from './parsed.js';
import type { Place } from './place.js';
import type { Target } from './registers.js';
import { NO_SYMBOLS, type Symbols, symbolReference } from './symbols.js';

const KEYS = {
  document: ['version', 'arch', 'module', 'context', 'memories', 'globals', 'abiResults', 'functions', 'stubs'],
  function: [
    'index',
    'address',
    'symbol',
    'offset',
    'size',
    'offsets',
    'partOf',
    'values',
    'frame',
    'clobbered',
    'inlines',
  ],
  value: ['local', 'stack', 'context', 'from', 'to', 'at', 'type', 'inline'],
  row: ['from', 'cfa', 'saved'],
  cfa: ['register', 'offset'],
  inline: ['function', 'call', 'ranges', 'parent'],
  stub: ['name', 'address', 'symbol', 'offset', 'size', 'frame', 'clobbered', 'forwards'],
} as const;
const SLOT_TYPES = ['i32', 'i64', 'f32', 'f64', 'v128'] as const;
const MAX_INLINE_DEPTH = 200;

function pair(node: JsonNode, meaning: string): JsonNode {
  return node.items().length === 2 ? node : node.fail(`expected a pair ${meaning}`);
}

function parsePairs(node: JsonNode): OffsetColumns {
  const pairs = Array.isArray(node.value) ? node.value : node.expected('a list of pairs or a base64 string');
  const columns = allocateColumns(pairs.length);
  for (let i = 0; i < pairs.length; i++) {
    const item = pairs[i];
    const sound =
      Array.isArray(item) && item.length === 2 && isNatural(item[0]) && (item[1] === null || isNatural(item[1]));
    if (!sound) pair(node.at(i), '[native offset, Wasm offset]').list((offset) => offset.natural());
    columns.native[i] = item[0];
    columns.wasm[i] = item[1] ?? NO_INSTRUCTION;
  }
  return columns;
}

function columnsOf(node: JsonNode): OffsetColumns {
  const { value } = node;
  if (value instanceof DraftOffsets) return value.toColumns();
  const unpack = (text: string): OffsetColumns | undefined =>
    tolerate(
      () => unpackColumns(text),
      (error) => node.fail(error.message),
    );
  return (typeof value === 'string' && unpack(value)) || parsePairs(node);
}

function parseOffsets(node: JsonNode, size: number): Offsets {
  const { native, ends, wasm } = columnsOf(node);
  let isTight = native[0] === 0;
  let lowest = END;
  let highest = 0;
  if (native.length > 0) ends[native.length - 1] = size;
  for (let i = 0; i < native.length; i++) {
    if (ends[i] <= native[i]) {
      if (native[i] >= size) node.at(i).fail(`native offset ${native[i]} is not below the size, ${size}`);
      if (ends[i] < native[i]) node.at(i + 1).fail(`native offset ${ends[i]} is below the one before it`);
      isTight = false;
    }
    const offset = wasm[i];
    if (offset > highest) highest = offset;
    if (offset < lowest && offset !== NO_INSTRUCTION) lowest = offset;
  }
  return { native, ends, wasm, isTight, lowest, highest };
}

function parseInlines(node: JsonNode): Inline[] {
  const inlines = node.list((item) => ({
    function: item.object(KEYS.inline).at('function').natural(),
    call: item.at('call').natural(),
    ranges: item
      .at('ranges')
      .list((range) => pair(range, '[from, to]').list((offset) => offset.natural()))
      .flat(),
    parent: item.optional('parent')?.natural() ?? OUTERMOST,
  }));
  inlines.forEach(({ parent }, position) => {
    for (let depth = 0; parent !== OUTERMOST; depth++, parent = inlines[parent].parent) {
      const fail = (cause: string): never => node.at(position).at('parent').fail(cause);
      if (parent >= inlines.length) fail(`there is no entry ${parent} in this list`);
      if (depth === MAX_INLINE_DEPTH) fail(`the parents form a cycle, or a chain of more than ${MAX_INLINE_DEPTH}`);
    }
  });
  return inlines;
}

function isSameRow(a: FrameRow, b: FrameRow): boolean {
  if (a.from !== b.from || a.cfaRegister !== b.cfaRegister || a.cfaOffset !== b.cfaOffset) return false;
  const { saved } = b;
  return a.saved.length === saved.length && a.saved.every((old, i) => old[0] === saved[i][0] && old[1] === saved[i][1]);
}

class MapParser {
  readonly places: PlaceParser;
  /** By position: the row of the last function that had one there, as it was given and as it was read. */
  private readonly lastRows: { given: unknown; row: FrameRow }[] = [];
  /** A map that was made in memory has one object for the saved registers of all of a function's exits. */
  private lastSaved: { given?: unknown; parsed: FrameRow['saved'] } = { parsed: [] };

  constructor(
    arch: Target,
    private readonly symbols: Symbols,
  ) {
    this.places = new PlaceParser(arch, symbols);
  }

  context(node: JsonNode): Place {
    const place = this.places.place(node);
    return place.usesContext ? node.fail('the context cannot be defined by "context"') : place;
  }

  function(node: JsonNode): ParsedFunction {
    const { path, address, size, frame, clobbered } = this.code(node.object(KEYS.function));
    const inlines = node.optional('inlines') ? parseInlines(node.at('inlines')) : [];
    const values = node.optional('values')?.list((item) => this.value(item, size, inlines.length)) ?? [];
    return {
      path,
      address,
      size,
      frame,
      clobbered,
      inlines,
      index: node.at('index').natural(),
      partOf: this.entry(node.optional('partOf')),
      offsets: parseOffsets(node.at('offsets'), size),
      values,
      contexts: values.filter(({ kind }) => kind === 'context'),
    };
  }

  stub(node: JsonNode): ParsedStub {
    // Not a spread: with more keys after one, Node 20 gives each object a shape of its own.
    const { path, address, size, frame, clobbered } = this.code(node.object(KEYS.stub));
    const name = (node.optional('name') ?? node.optional('symbol') ?? node.at('name')).string();
    return { path, address, size, frame, clobbered, name, forwards: node.optional('forwards')?.boolean() ?? false };
  }

  private entry(node: JsonNode | undefined): bigint | undefined {
    if (!node) return undefined;
    if (typeof node.value !== 'object') return this.symbols.address(node);
    return this.symbols.code(symbolReference(node.object(['symbol', 'offset'])));
  }

  private start(node: JsonNode): bigint {
    if (!node.optional('symbol')) {
      node.optional('offset')?.fail('an offset counts from a symbol, and none is given');
      return this.symbols.address(node.at('address'), node.at('size'));
    }
    node.optional('address')?.fail('expected an address or a symbol, not both');
    node.optional('offset')?.natural();
    return this.symbols.code(symbolReference(node), node.at('size').natural());
  }

  private code(node: JsonNode): NativeCode {
    const address = this.start(node);
    const size = node.at('size').natural();
    if ((address + BigInt(size)) >> 64n) node.at('size').fail('the code runs past the end of the address space');
    const frame = node.optional('frame')?.list((item, i) => this.sharedRow(item, i)) ?? [];
    for (let i = 0, last = 0; i < frame.length; last = frame[i++].from) {
      if (frame[i].from > size || frame[i].from < last)
        node.at('frame').at(i).at('from').fail('rows must ascend, within the size');
    }
    const clobbered = node.optional('clobbered')?.list((item) => this.places.register(item)) ?? [];
    return { path: node.path, address, size, frame, clobbered };
  }

  /** Most functions have the same prologue, so a row that equals the last one in its position is that one. */
  private sharedRow(node: JsonNode, position: number): FrameRow {
    const last = position < this.lastRows.length ? this.lastRows[position] : undefined;
    if (last && last.given === node.value) return last.row;
    const row = this.row(node);
    if (last && isSameRow(last.row, row)) return last.row;
    this.lastRows[position] = { given: node.value, row };
    return row;
  }

  private row(node: JsonNode): FrameRow {
    const cfa = node.object(KEYS.row).at('cfa').object(KEYS.cfa);
    const saved = node.optional('saved');
    return {
      from: node.at('from').natural(),
      cfaRegister: this.places.register(cfa.at('register')),
      cfaOffset: cfa.optional('offset')?.integer() ?? 0,
      saved: saved ? this.saved(saved) : [],
    };
  }

  private saved(node: JsonNode): FrameRow['saved'] {
    if (node.value !== this.lastSaved.given) {
      const names = Object.keys(node.object().value as object).filter((name) => !isExtension(name));
      const parsed: FrameRow['saved'] = names.map((name) => [
        this.places.register(node.at(name), name),
        node.at(name).integer(),
      ]);
      this.lastSaved = { given: node.value, parsed };
    }
    return this.lastSaved.parsed;
  }

  private value(node: JsonNode, size: number, inlineCount: number): ValueRange {
    const fields = node.object(KEYS.value).value as Record<string, unknown>;
    const { local, stack, context } = fields;
    const subjects = Number(local !== undefined) + Number(stack !== undefined) + Number(context !== undefined);
    if (subjects !== 1) node.fail('expected exactly one of local, stack, context');
    const kind = local !== undefined ? 'local' : stack !== undefined ? 'stack' : 'context';
    if (kind === 'context') node.at(kind).oneOf([true]);
    const inline = node.naturalAt('inline', fields.inline, OUTERMOST);
    if (inline >= inlineCount) node.at('inline').fail(`there is no entry ${inline} in inlines`);
    return {
      kind,
      index: kind === 'context' ? 0 : node.naturalAt(kind, local ?? stack ?? null, 0),
      inline,
      type: fields.type === undefined ? undefined : node.at('type').oneOf(SLOT_TYPES),
      from: node.naturalAt('from', fields.from, 0),
      to: Math.min(node.naturalAt('to', fields.to, size), size),
      place: kind === 'context' ? this.context(node.at('at')) : this.places.place(node.at('at')),
    };
  }
}

function parseHash(node: JsonNode): string {
  return /^[0-9a-f]{64}$/i.test(node.string()) ? node.string().toLowerCase() : node.expected('64 hex digits');
}

/**
 * Checks a map's shape, whatever module it is for. An `InputError` names the JSON path of the first mistake.
 * `functions` stands in for the map's own list.
 */
export function parseMap(
  map: unknown,
  functions?: Iterable<unknown>,
  symbols: Symbols = NO_SYMBOLS,
  targets: Target[] = ['x86_64', 'aarch64', 'riscv64'],
): ParsedMap {
  const root = new JsonNode(map).object();
  if (root.at('version').value !== 1) root.at('version').expected('1, the only version that this release reads');
  const arch = root.object(KEYS.document).at('arch').oneOf(targets);
  symbols.expect?.(root.at('arch'));
  const parser = new MapParser(arch, symbols);
  const { places } = parser;
  const module = root.optional('module')?.object(['codeSha256', 'index']);
  const hash = module?.optional('codeSha256');
  const context = root.optional('context');
  const list = root.at('functions');
  const memory = (item: JsonNode): Place | undefined =>
    item.value === null ? undefined : places.place(item.object(['base']).at('base'));
  const global = (item: JsonNode): [number, Place] => [
    item.object(['index', 'at']).at('index').natural(),
    places.place(item.at('at')),
  ];
  return {
    arch,
    codeSha256: hash && parseHash(hash),
    moduleIndex: module?.optional('index')?.natural(),
    context: context && parser.context(context),
    memories: root.optional('memories')?.list(memory) ?? [],
    globals: new Map(root.optional('globals')?.list(global).reverse()),
    abiResults: root.optional('abiResults')?.list((item) => item.oneOf(SLOT_TYPES)) ?? [],
    functions: Array.from(functions ?? list.items(), (item, i) => parser.function(new JsonNode(item, list, i))),
    stubs: root.optional('stubs')?.list((item) => parser.stub(item)) ?? [],
    dataAddresses: places.addresses,
  };
}
