// What differs between versions of V8 in the WebAssembly that they take.

export const V8_MAJOR = Number.parseInt(process.versions.v8, 10);

/** Before, there are no 64-bit tables, and the JavaScript interface differs. */
export const HAS_FINAL_MEMORY64 = V8_MAJOR >= 13;

/** They turn on the standard features that this version hides. */
export const FEATURE_FLAGS: string[] = [
  ...(V8_MAJOR === 11 ? ['--experimental-wasm-relaxed-simd'] : []),
  ...(HAS_FINAL_MEMORY64 ? [] : ['--experimental-wasm-memory64']),
  ...(V8_MAJOR === 12 || V8_MAJOR === 13 ? ['--experimental-wasm-exnref'] : []),
];
