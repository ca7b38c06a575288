export * from '../../shared/javascript/entry.js';
