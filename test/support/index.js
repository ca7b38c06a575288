export * from './cache.js';
export * from './compile.js';
export * from './files.js';
export * from './random.js';
export * from './run.js';
export * from './tools.js';
