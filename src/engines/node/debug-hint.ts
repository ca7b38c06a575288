export { debugHint } from '../shared/debug-hint.js';
