// The three places where the store can be. Only the code that this file gives touches it.
import { InputError } from '../../../read/errors.js';
import { WasmModule } from '../../../read/wasm/module.js';
import { SECTION } from '../../../read/wasm/sections.js';
import { PAGE, STORE_PAGES, WORD } from '../../shared/machine/store.js';
import { ADDED, IMPORT_MODULE } from '../names.js';
import { type AddedImport, Additions } from './additions.js';
import { link } from './link.js';

export type StoreKind = 'memory' | 'companion' | 'tail';

export interface Store {
  kind: StoreKind;
  /** Text that turns an offset in the store into an address. */
  address: string;
  /** A load or a store, such as `i32.load8_u`, at an address plus `offset`. */
  access(instruction: string, offset?: number): string;
  /** Text that saves the values that these texts give, from the offset in the local `$at` on. */
  put(words: string[]): string;
  /** And that hands each word there to one of these texts. */
  get(words: string[]): string;
  /** Text that runs before the store's first use. */
  prepare: string;
  /** Text that gives the size in pages of the program's first memory, as an `i64`. */
  programPages: string;
}

/** How many words cross to the companion in one call. More would not travel in registers. */
const CHUNK = 4;
const ACCESSES = ['i32.load', 'i64.load', 'i32.load8_u', 'i32.store', 'i64.store'];
const PAGE_BITS = Math.log2(PAGE);
const HAS_MAXIMUM = 1;

const counted = <T>(count: number, make: (position: number) => T): T[] =>
  Array.from({ length: count }, (_, i) => make(i));

/** The companion's functions. Each takes an offset first. */
const COMPANION = [
  ...ACCESSES.map((name) => {
    const [type, isLoad] = [name.slice(0, 3), name.includes('load')];
    return {
      name,
      type: isLoad ? `i32 -> ${type}` : `i32 ${type} ->`,
      text: `local.get 0 ${isLoad ? '' : 'local.get 1'} ${name}`,
    };
  }),
  ...counted(CHUNK, (last) => [
    {
      name: `put${last + 1}`,
      type: `i32 ${'i64 '.repeat(last + 1)}->`,
      text: counted(last + 1, (i) => `local.get 0 local.get ${i + 1} i64.store offset=${WORD * i}`).join(' '),
    },
    {
      name: `get${last + 1}`,
      type: `i32 ->${' i64'.repeat(last + 1)}`,
      text: counted(last + 1, (i) => `local.get 0 i64.load offset=${WORD * i}`).join(' '),
    },
  ]).flat(),
];

export function storeImports(kind: StoreKind): AddedImport[] {
  return kind === 'companion' ? COMPANION.map(({ name, type }) => ({ module: IMPORT_MODULE, name, type })) : [];
}

function addMemory(added: Additions): number {
  const index = added.module.memories.length;
  added.section(SECTION.memory).add().u8(HAS_MAXIMUM).uleb(STORE_PAGES).uleb(STORE_PAGES);
  added.export(ADDED.store, 'memory', index);
  return index;
}

/** The module whose memory is the store, for an engine that gives each module only one. */
export function companionModule(): Uint8Array<ArrayBuffer> {
  const added = new Additions(new WasmModule(Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0)), [], COMPANION[0].name);
  addMemory(added);
  for (const { name, type, text } of COMPANION) added.export(name, 'function', added.func(name, type, '', text));
  return link(added, { bodies: [], target: (index) => index, addedPages: 0, keepsStart: false });
}

function direct(address: string, memory: number): Pick<Store, 'address' | 'access' | 'put' | 'get'> {
  const access = (instruction: string, offset = 0): string => `${instruction} offset=${offset} memory=${memory}`;
  const each = (words: string[], text: (word: string, offset: number) => string): string =>
    words.map((word, i) => `local.get $at ${address} ${text(word, WORD * i)}`).join('\n');
  return {
    address,
    access,
    put: (words) => each(words, (word, offset) => `${word} ${access('i64.store', offset)}`),
    get: (words) => each(words, (word, offset) => `${access('i64.load', offset)} ${word}`),
  };
}

function throughCompanion(added: Additions): Pick<Store, 'address' | 'access' | 'put' | 'get'> {
  const plus = (offset: number): string => (offset ? `i32.const ${offset} i32.add` : '');
  const inChunks = (words: string[], text: (chunk: string[]) => string): string =>
    counted(Math.ceil(words.length / CHUNK), (i) => {
      return `local.get $at ${plus(WORD * CHUNK * i)} ${text(words.slice(CHUNK * i, CHUNK * (i + 1)))}`;
    }).join('\n');
  return {
    address: '',
    access(instruction, offset = 0) {
      if (!offset || instruction.includes('load')) return `${plus(offset)} call $${instruction}`;
      const text = `local.get 0 ${plus(offset)} local.get 1 call $${instruction}`;
      return `call ${added.func(`${instruction}.${offset}`, `i32 ${instruction.slice(0, 3)} ->`, '', text)}`;
    },
    put: (words) => inChunks(words, (chunk) => `${chunk.join(' ')} call $put${chunk.length}`),
    get: (words) => inChunks(words, (chunk) => `call $get${chunk.length} ${chunk.toReversed().join(' ')}`),
  };
}

/** The program sees the memory without the store, which moves up when that grows. */
function atTail(added: Additions): Store {
  const [memory] = added.module.memories;
  if (!memory || memory.shared || memory.is64) {
    throw new InputError('on an engine with one memory for each module, that memory must be 32-bit and not shared');
  }
  added.func('memory.size', '-> i32', '', `global.get $base i32.const ${PAGE_BITS} i32.shr_u`);
  added.func(
    'memory.grow',
    '$pages:i32 -> i32',
    '$old:i32 $bytes:i32',
    `local.get $pages memory.grow i32.const -1 i32.eq if i32.const -1 return end
     local.get $pages i32.const ${PAGE_BITS} i32.shl local.tee $bytes
     global.get $base local.tee $old i32.add global.set $base
     global.get $base local.get $old global.get $top memory.copy
     ;; New pages hold zeros.
     local.get $old i32.const 0
     local.get $bytes i32.const ${STORE_PAGES * PAGE} local.get $pages i32.const ${STORE_PAGES} i32.lt_u select
     memory.fill
     local.get $old i32.const ${PAGE_BITS} i32.shr_u`,
  );
  return {
    kind: 'tail',
    ...direct('global.get $base i32.add', 0),
    prepare: `i32.const ${STORE_PAGES} memory.grow global.set $base
      global.get $base i32.const -1 i32.eq if unreachable end
      global.get $base i32.const ${PAGE_BITS} i32.shl global.set $base`,
    programPages: 'call $memory.size i64.extend_i32_u',
  };
}

export function addStore(added: Additions, kind: StoreKind): Store {
  if (kind === 'tail') return atTail(added);
  const [memory] = added.module.memories;
  const programPages = memory ? `memory.size ${memory.is64 ? '' : 'i64.extend_i32_u'}` : 'i64.const 0';
  return {
    kind,
    ...(kind === 'memory' ? direct('', addMemory(added)) : throughCompanion(added)),
    prepare: '',
    programPages,
  };
}
