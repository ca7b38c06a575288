export * from '../shared/javascript/narrow-table.js';
