// What the tests need. Entries marked `extra` serve only the slower checks and come with `npm run setup -- --all`.

export const DEBIAN_PACKAGES = [
  'binaryen',
  'chromium',
  'clang-19',
  'gcc',
  'gcc-aarch64-linux-gnu',
  'gcc-riscv64-linux-gnu',
  'gdb',
  'gdb-multiarch',
  'libc++-19-dev',
  'libc++-19-dev-wasm32',
  'libc++abi-19-dev',
  'libc++abi-19-dev-wasm32',
  'libc6-dev-arm64-cross',
  'libc6-dev-riscv64-cross',
  'libclang-rt-19-dev-wasm32',
  'linux-perf',
  'lld-19',
  'lldb-19',
  'llvm-19',
  'python3-venv',
  'qemu-user',
  'time',
  'wabt',
  'wasi-libc',
];

/** Each key is a folder of the tools folder, filled from conda-forge, PyPI (`pip`), crates.io or npm. */
export const ENVIRONMENTS = {
  gdb18: { conda: ['gdb=18'] },
  lldb21: { conda: ['lldb=21'], extra: true },
  node22: { conda: ['nodejs=22'], extra: true },
  node24: { conda: ['nodejs=24'], extra: true },
  node26: { conda: ['nodejs=26'], extra: true },
  ruby: { npm: ['@ruby/4.0-wasm-wasi@2.10.1'], extra: true },
  'tree-sitter-json': { npm: ['tree-sitter-json@0.24.8'], extra: true },
  'web-tree-sitter': { npm: ['web-tree-sitter@0.27.2'], extra: true },
  rust: { conda: ['rust=1.96', 'rust-std-wasm32-unknown-unknown=1.96'] },
  wabt: { conda: ['wabt=1.0.40'] },
  'wasmtime-29': { pip: ['wasmtime==29.0.0'] },
  // The first whose Python package has Winch. It still has the older address map.
  'wasmtime-45': { pip: ['wasmtime==45.0.0'] },
  'wasmtime-51': { pip: ['wasmtime==51.0.0'] },
  'wasmtime-aarch64': { aarch64Wheel: ['wasmtime==51.0.0'] },
  'wasmtime-cli': { cargo: ['wasmtime-cli@48.0.8'], extra: true },
  zig: { conda: ['zig=0.15'] },
};
