export * from '../../shared/wasi/memory.js';
