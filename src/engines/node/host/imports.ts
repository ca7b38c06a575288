export * from '../../shared/javascript/linker.js';
