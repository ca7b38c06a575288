// Builds fixtures/wasm2c/library.c the way an embedder would: wasm2c, a C compiler and a host of its own.
import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cached, compileWasm, fixture, output, redwarf, tempFolder, tool } from '../support/index.js';

export const WABT = { '1.0.32': 'wasm2c', '1.0.40': 'wabt/wasm2c' };
export const LIBRARY = fixture('wasm2c/library.c');
export const HOST = fixture('wasm2c/host.c');

/** `FILE:LINE` of the line that ends with this comment. */
export function at(comment, source = LIBRARY) {
  const index = readFileSync(source, 'utf8')
    .split('\n')
    .findIndex((line) => line.endsWith(`// ${comment}`));
  if (index < 0) throw new Error(`no line of ${source} ends with "// ${comment}"`);
  return `${source.split('/').at(-1)}:${index + 1}`;
}

export function libraryModule(opt = 'O0', flags = []) {
  return compileWasm(LIBRARY, { opt, flags, linkFlags: ['-nostdlib', '-Wl,--no-entry'] });
}

export function cli(args, options) {
  const result = redwarf(args, options);
  if (result.status !== 0) throw new Error(`redwarf ${args.join(' ')}\n${result.stdout}${result.stderr}`);
  return result;
}

function runtimeArchive(prefix, cc) {
  const folder = join(prefix, 'share/wabt/wasm2c');
  const sources = readdirSync(folder)
    .filter((name) => name.endsWith('.c'))
    .map((name) => join(folder, name));
  // Without the runtime's signal handler, a bad access ends the process where it happens.
  const flags = [
    '-r',
    '-fPIC',
    '-DWASM_RT_SKIP_SIGNAL_RECOVERY=1',
    '-DWASM_RT_NONCONFORMING_UNCHECKED_STACK_EXHAUSTION=1',
  ];
  return cached('runtime.o', [prefix, cc, flags], (path) =>
    output(cc, [...flags, `-I${prefix}/include`, ...sources, '-o', path]),
  );
}

/**
 * Returns the folder, the module, the file that has the generated code (`linked`) and the one to run (`program`).
 * `flags` are for every compile and link; `shared` puts the guest in a library.
 */
export function embed({ wabt = '1.0.40', cc = 'gcc', flags = [], wasm = libraryModule(), ...more } = {}) {
  const folder = tempFolder('embedder with spaces-');
  const run = (program, args) => output(program, args, { cwd: folder });
  const prefix = dirname(dirname(tool(WABT[wabt])));
  run(WABT[wabt], [wasm, '-n', 'bank', ...(more.wasm2cFlags ?? []), '-o', 'bank.c']);
  const generated = readdirSync(folder).filter((name) => name.endsWith('.c'));
  if (more.pinFlags) for (const name of generated) cli(['pin', name, '-o', name, ...more.pinFlags], { cwd: folder });
  const common = [
    '-g',
    '-I.',
    `-I${prefix}/include`,
    '-DWASM_RT_SKIP_SIGNAL_RECOVERY=1',
    '-DWASM_RT_NONCONFORMING_UNCHECKED_STACK_EXHAUSTION=1',
    ...(wabt === '1.0.32' ? ['-DOLD_NAMES'] : []),
    ...flags,
  ];
  const guest = [
    ...(flags.includes('-DAMALGAMATED') ? [] : generated),
    runtimeArchive(prefix, cc.startsWith('clang') ? 'gcc' : cc),
    '-lm',
  ];
  if (more.shared) run(cc, [...common, '-shared', '-fPIC', ...guest, '-o', 'libbank.so']);
  run(cc, [...common, HOST, ...(more.shared ? ['libbank.so', '-Wl,-rpath,$ORIGIN'] : guest), '-o', 'host']);
  return { folder, wasm, program: join(folder, 'host'), linked: join(folder, more.shared ? 'libbank.so' : 'host') };
}

/** Attaches in place. `original` is the file as it was linked. */
export function attached(options = {}) {
  const built = embed(options);
  const original = `${built.linked}.original`;
  copyFileSync(built.linked, original);
  const reportPath = join(built.folder, 'report.json');
  cli(['attach', built.wasm, built.linked, '-o', built.linked, '--report', reportPath, ...(options.attachFlags ?? [])]);
  return { ...built, original, report: JSON.parse(readFileSync(reportPath, 'utf8')) };
}
