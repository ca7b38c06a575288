export * from '../host/linux.js';
