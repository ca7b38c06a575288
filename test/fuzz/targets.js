// What the fuzzer feeds to what. Each target gives cases: a seed file, how to mutate it, what reads the
// result, and a deeper use of it.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { dump, formatDump, lookup } from '../../dist/src/inspect/index.js';
import { packOffsets } from '../../dist/src/map/packed.js';
import { parseMap } from '../../dist/src/map/parse.js';
import { inflateSection, readDebugSections } from '../../dist/src/native/debug-sections.js';
import { ElfFile } from '../../dist/src/native/elf.js';
import { Cursor } from '../../dist/src/read/cursor.js';
import { readExpression } from '../../dist/src/read/dwarf/expression.js';
import { classOf } from '../../dist/src/read/dwarf/forms.js';
import { LineTable } from '../../dist/src/read/dwarf/lines.js';
import { loadDebugInfo } from '../../dist/src/read/dwarf/load.js';
import { readMacros } from '../../dist/src/read/dwarf/macros.js';
import { NativeImage } from '../../dist/src/read/elf/native-image.js';
import { tolerate } from '../../dist/src/read/errors.js';
import { parseJson } from '../../dist/src/read/json.js';
import { readSourceMap } from '../../dist/src/read/source-map.js';
import { coreModules } from '../../dist/src/read/wasm/component.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { OperandStack } from '../../dist/src/read/wasm/operand-stack.js';
import { textFunctions } from '../../dist/src/read/wat/functions.js';
import { assemble } from '../../dist/src/wasm/wabt.js';
import { transform } from '../../dist/transform/transform.js';
import { buildAssemblyScript, buildTiny, packageOf } from '../inputs/build.js';
import { componentOf } from '../inputs/wasm-file.js';
import { cached, fixture, output } from '../support/index.js';
import { identityMap } from '../support/maps.js';
import { mutateBytes, mutateJson, mutateSections } from './mutate.js';

const TYPE_UNITS = ['-mllvm', '-generate-type-units'];
const MACROS = ['-fdebug-macro', '-undef'];
const isDebug = ({ name }) => name.startsWith('.debug_');
const inDebugSections = (bytes, random) => mutateSections(bytes, random, isDebug);
const tiny = (flags, options) => readFileSync(buildTiny(flags, options));

function readEntry(entry) {
  for (const { form, value, start } of entry.attributes()) {
    if (classOf(form) === 'string') entry.unit.stringCursor(form, value).skipCString();
    else if (classOf(form) === 'reference') entry.unit.reference(form, value, start);
  }
  entry.ranges();
  for (const { bytes, start, end } of entry.locations()) readExpression(new Cursor(bytes, '', start, end), entry.unit);
}

/** Every DWARF reader, without translating. */
function readDwarf(bytes, options) {
  for (const unit of loadDebugInfo(new WasmModule(bytes), options).units) {
    for (let index = 0; index < unit.entries.count; index++) tolerate(() => readEntry(unit.entry(index)), Boolean);
    tolerate(() => readMacros(unit), Boolean);
    tolerate(() => unit.lineHeader && new LineTable(unit.lineHeader), Boolean);
  }
}

function useModule(bytes, map, options, random) {
  const roll = random.below(12);
  if (roll === 0) formatDump(dump(bytes, options));
  else if (roll === 1)
    lookup(bytes, [random.pick(map.functions).offsets[1][1]], { ...options, kind: 'code', variables: true });
  else transform(bytes, map, options);
}

async function wasm() {
  const text = readFileSync(fixture('inputs/forms.wat'), 'utf8');
  const forms = await assemble(text);
  const compiled = tiny([], { opt: 'O2' });
  const walk = (bytes) => {
    for (const module of coreModules(bytes)) {
      for (const body of module.bodies) module.functionName(body.index);
      for (const body of module.bodies) for (const stack = new OperandStack(module, body); stack.next(); );
    }
  };
  const translated = (seed, options) => {
    const map = identityMap(seed);
    const mutate = (bytes, random) => mutateSections(bytes, random, (section) => !isDebug(section));
    return { seed, mutate, read: walk, use: (bytes, random) => useModule(bytes, map, options, random) };
  };
  return [
    { seed: forms, mutate: mutateBytes, read: walk },
    { seed: componentOf([forms, componentOf([forms])]), mutate: mutateBytes, read: walk },
    translated(forms, { listing: { path: 'forms.wat', text } }),
    translated(compiled, {}),
  ];
}

function dwarf() {
  const seeds = [
    tiny(['-gdwarf-2', '-gdwarf-aranges', '-gpubnames']),
    tiny(['-gdwarf-4', ...MACROS], { opt: 'O2' }),
    tiny(['-gdwarf-5', '-gembed-source', ...MACROS], { opt: 'O2' }),
    tiny(['-gdwarf-4', ...TYPE_UNITS]),
    tiny(['-gdwarf-5', '-gpubnames', ...TYPE_UNITS], { opt: 'O1', target: 'wasm64' }),
  ];
  return seeds.map((seed) => {
    const map = identityMap(seed);
    const options = (random) => ({ addresses: random.pick(['host', 'guest']) });
    const use = (bytes, random) => useModule(bytes, map, options(random), random);
    return { seed, mutate: inDebugSections, read: readDwarf, use };
  });
}

function split() {
  return [4, 5].flatMap((version) => {
    const path = buildTiny([`-gdwarf-${version}`, '-gsplit-dwarf', ...TYPE_UNITS, ...MACROS], { opt: 'O2' });
    const module = readFileSync(path);
    const map = identityMap(module);
    return Object.entries({ dwo: join(dirname(path), 'tiny.dwo'), dwp: packageOf(path) }).map(([kind, file]) => {
      const supplying = (bytes) => ({ resolve: (request) => (request.kind === kind ? bytes : undefined) });
      return {
        seed: readFileSync(file),
        mutate: inDebugSections,
        read: (bytes) => readDwarf(module, supplying(bytes)),
        use: (bytes, random) => (random.chance(0.2) ? dump(bytes) : useModule(module, map, supplying(bytes), random)),
      };
    });
  });
}

function elf() {
  const module = tiny(['-gdwarf-5'], { opt: 'O2' });
  const source = fixture('inputs/area.c');
  const object = (flags) =>
    readFileSync(
      cached('area.o', [readFileSync(source), flags], (path) => output('clang', [...flags, '-c', source, '-o', path])),
    );
  const read = (bytes) => {
    const file = new ElfFile(bytes);
    for (const section of file.sections) Array.from(file.relocations(section));
    return [file.arch, file.symbols, readDebugSections(file)];
  };
  const image = transform(module, identityMap(module)).elf;
  const use = (bytes) => formatDump(dump(bytes, { inflate: inflateSection }));
  const readImage = (bytes) => new NativeImage(bytes, inflateSection).readDwarf();
  return [image, object(['-g', '-O1']), object(['-g', '-gz'])].flatMap((seed) => [
    { seed, mutate: mutateBytes, read },
    { seed, mutate: mutateBytes, read: readImage, use },
  ]);
}

function map() {
  const module = tiny([], { opt: 'O2' });
  const plain = identityMap(module);
  const [first, second] = plain.functions;
  const context = { load: { register: 'rbx' }, offset: 8 };
  const rich = {
    ...plain,
    context: { address: '0x4000' },
    memories: [{ base: { load: { add: 'context', offset: 8 }, size: 8 } }],
    stubs: [{ name: 'stub', address: '0x9000', size: 8, forwards: true, frame: first.frame }],
    functions: [
      {
        ...first,
        offsets: packOffsets(first.offsets),
        clobbered: ['r12'],
        values: [
          { context: true, at: context },
          { local: 0, to: 9, at: { dwarf: '9168' } },
          { local: 1, from: 3, at: { register: 'rdx' } },
        ],
      },
      {
        ...second,
        offsets: [second.offsets[0], [4, first.offsets[3][1]], [9, null]],
        values: [{ local: 0, inline: 0, at: { constant: 1 } }],
        inlines: [{ function: first.index, call: second.offsets[2][1], ranges: [[4, 9]] }],
      },
      { index: first.index, address: 0x200000, size: 4, offsets: [[0, first.offsets[5][1]]], partOf: first.address },
    ],
  };
  const use = (bytes) => transform(module, parseJson(bytes, 'map'));
  const read = (bytes) => parseMap(parseJson(bytes, 'map'));
  return [plain, rich].map((value) => ({ seed: Buffer.from(JSON.stringify(value)), mutate: mutateJson, read, use }));
}

function sourceMap() {
  const path = buildAssemblyScript();
  const module = readFileSync(path);
  const offsets = identityMap(module);
  const flat = { ...JSON.parse(readFileSync(`${path}.map`)), sourcesContent: [null, 'text'] };
  const indexed = { version: 3, sections: [{ offset: { line: 0, column: 0 }, map: flat }] };
  const use = (bytes) =>
    transform(module, offsets, { resolve: ({ kind }) => (kind === 'source-map' ? bytes : undefined) });
  const seeds = [flat, indexed].map((value) => Buffer.from(JSON.stringify(value)));
  return seeds.map((seed) => ({ seed, mutate: mutateJson, read: readSourceMap, use }));
}

async function text() {
  const seed = readFileSync(fixture('inputs/gcd.wat'));
  const module = await assemble(seed.toString());
  const offsets = identityMap(module);
  const use = (bytes) => transform(module, offsets, { listing: { path: 'gcd.wat', text: bytes.toString() } });
  return [{ seed, mutate: mutateBytes, read: (bytes) => [...textFunctions(bytes.toString())], use }];
}

/** With each target's share of the inputs. */
export const TARGETS = {
  wasm: { share: 0.25, cases: wasm },
  dwarf: { share: 0.28, cases: dwarf },
  split: { share: 0.07, cases: split },
  elf: { share: 0.12, cases: elf },
  map: { share: 0.21, cases: map },
  'source-map': { share: 0.05, cases: sourceMap },
  text: { share: 0.02, cases: text },
};
