import type { WasmModule } from '../../read/wasm/module.js';

/** The first whose pattern matches the module's producers, imports and exports. */
const REMEDIES: [trace: RegExp, remedy: string][] = [
  [
    /wasm-bindgen|__wbindgen|__wbg_/,
    'build with debug = true in its Cargo profile, and give wasm-bindgen --keep-debug',
  ],
  [/emscripten/i, 'give emcc -g, both to compile and to link'],
  [/rustc/, 'build with debug = true and strip = false in its Cargo profile, or give rustc -g'],
  [/zig/i, 'give zig -O Debug, or -fno-strip'],
  [/tinygo/i, 'build with tinygo -opt=1, and without -no-debug'],
  [/AssemblyScript|\b__pin\b/, 'give asc --debug --sourceMap'],
  [/clang/, 'give clang -g, and do not strip the module'],
];
const ANY_TOOLCHAIN = 'build it with -g (clang, emcc, rustc), and do not strip it';

/** What to tell the user of a module that has no debug information. */
export function debugHint(module: WasmModule, name: string = 'a module'): string {
  const names = [...module.imports, ...module.exports].map((item) => item.name);
  const traces = [new TextDecoder().decode(module.custom('producers')), ...names].join('\n');
  return `${name} has no debug information: ${REMEDIES.find(([trace]) => trace.test(traces))?.[1] ?? ANY_TOOLCHAIN}`;
}
