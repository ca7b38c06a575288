// Objects from a real compiler, wasm2c and a C compiler, with maps that name symbols as a compiler's own would.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attach, deriveMap } from '../../dist/src/attach.js';
import { REGISTERS } from '../../dist/src/map/registers.js';
import { ElfFile } from '../../dist/src/native/elf.js';
import { readFrames } from '../../dist/src/read/dwarf/frames.js';
import { cached, compileWasm, fixture, output, tempFolder, tool } from '../support/index.js';
import { at } from '../wasm2c/build.js';

const [GUEST, EMBED, HOST] = ['guest.c', 'embed.c', 'host.c'].map((name) => fixture(`ahead/${name}`));
const WABT = dirname(dirname(tool('wabt/wasm2c')));
const RUNTIME_FLAGS = [
  `-I${WABT}/include`,
  '-DWASM_RT_USE_MMAP=0',
  '-DWASM_RT_NONCONFORMING_UNCHECKED_STACK_EXHAUSTION=1',
];
const STARTS = { bank: 100, till: 7000 };

export const guestLine = (comment) => at(comment, GUEST);
export const OWN_CALL = at('own call', EMBED);
export const HOST_CALL = at('host call', HOST);
export const binutil = (arch, name) => (arch === 'x86_64' ? name : `${arch}-linux-gnu-${name}`);

export function saved(name, bytes) {
  const path = join(tempFolder(), name);
  writeFileSync(path, bytes);
  return path;
}

function compiled(arch, sources, flags) {
  const key = [arch, flags, ...sources.map((path) => readFileSync(path))];
  return cached('part.o', key, (path) => output(binutil(arch, 'gcc'), [...flags, ...sources, '-o', path]));
}

export function runtime(arch) {
  const folder = join(WABT, 'share/wabt/wasm2c');
  const sources = readdirSync(folder).flatMap((name) => (name.endsWith('.c') ? join(folder, name) : []));
  return compiled(arch, sources, ['-r', '-fPIC', ...RUNTIME_FLAGS]);
}

export const host = (arch = 'x86_64', flags = []) => compiled(arch, [HOST], ['-c', '-g', ...flags]);

/** `linker` is `ld` or `lld`. Throws at a warning too. */
export function linkOnly(inputs, { arch = 'x86_64', linker = 'ld', flags = [], name = 'program' } = {}) {
  const path = join(tempFolder(), name);
  const driver =
    linker === 'ld' ? [binutil(arch, 'gcc')] : ['clang', `--target=${arch}-linux-gnu`, `--ld-path=${tool('ld.lld')}`];
  output(driver[0], [...driver.slice(1), '-Wl,--fatal-warnings', ...flags, ...inputs, '-o', path]);
  return path;
}

/** With the host and wasm2c's runtime. */
export const link = (objects, options = {}) =>
  linkOnly([host(options.arch), ...objects, runtime(options.arch ?? 'x86_64'), '-lm'], options);

function frameRows({ rows }, arch) {
  const { names } = REGISTERS[arch];
  return rows().map(({ from, cfa, registers }) => {
    const stored = [...registers].filter(([, rule]) => rule.kind === 'offset');
    const saved = Object.fromEntries(stored.map(([register, { offset }]) => [names[register], offset]));
    return { from, cfa: { register: names[cfa.register], offset: cfa.offset }, saved };
  });
}

/** The map that the wasm2c adapter derives from a linked program, with symbols for addresses, and with unwind rows. */
export async function mapWithSymbols(wasm, program, instance) {
  const bytes = readFileSync(program);
  const { map } = await deriveMap(readFileSync(wasm), bytes, { instance });
  const elf = new ElfFile(bytes);
  const names = new Map(elf.symbols.filter(({ size }) => size > 0).map(({ value, name }) => [value, name]));
  const { data, addr } = elf.section('.eh_frame');
  const frames = new Map(readFrames(data, '.eh_frame', { address: addr }).map((entry) => [entry.address, entry]));
  const functions = map.functions.map(({ address, partOf, ...rest }) => ({
    ...rest,
    symbol: names.get(Number(address)),
    ...(partOf && { partOf: { symbol: names.get(Number(partOf)) } }),
    frame: frameRows(frames.get(Number(address)), map.arch),
  }));
  return { ...map, context: { symbol: instance }, functions };
}

/** `object` has DWARF and unwind tables of its own, and `bare` has neither. */
export async function compileAhead({
  arch = 'x86_64',
  name = 'bank',
  cc = binutil(arch, 'gcc'),
  flags = [],
  guestFlags = [],
} = {}) {
  const wasm = compileWasm(GUEST, {
    flags: [`-DSTART=${STARTS[name]}`, ...guestFlags],
    linkFlags: ['-nostdlib', '-Wl,--no-entry'],
  });
  const generated = cached('guest.c', [readFileSync(wasm), name], (path) =>
    output('wabt/wasm2c', [wasm, '-n', name, '-o', path]),
  );
  const defines = [`-DGENERATED="${generated}"`, `-DNAME=${name}`, ...RUNTIME_FLAGS];
  const all = [
    '-c',
    '-g',
    '-fPIC',
    '-fasynchronous-unwind-tables',
    '-ffunction-sections',
    '-fdata-sections',
    ...defines,
    ...flags,
  ];
  const object = cached('guest.o', [cc, all, readFileSync(EMBED)], (path, folder) => {
    output(cc, [...all, EMBED, '-o', path]);
    output(binutil(arch, 'objcopy'), ['--strip-debug', '-R', '.eh_frame', path, join(folder, 'bare.o')]);
    // The map is of the object's code, so the program that it is derived from must not be relaxed.
    const probe = ['-shared', '-Wl,--no-relax', path, runtime(arch), '-o', join(folder, 'probe.so')];
    output(binutil(arch, 'gcc'), probe);
  });
  const [bare, probe] = ['bare.o', 'probe.so'].map((file) => join(dirname(object), file));
  return { wasm, object, bare, map: await mapWithSymbols(wasm, probe, `${name}_instance`) };
}

/** The path of `artifact` with the guest's DWARF. */
export async function attached({ wasm, map }, artifact, options = {}) {
  const result = await attach(readFileSync(wasm), readFileSync(artifact), { map, ...options });
  const path = join(tempFolder(), artifact.split('/').at(-1));
  writeFileSync(path, result.artifact, { mode: 0o755 });
  return path;
}
