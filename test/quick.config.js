// `npm run test:quick`: every layer once, in under two minutes on two cores.
import base from '../vitest.config.js';

const FILES = [
  ...['read/*', 'native/*', 'core/{expressions,forms,map,prologue}', 'inspect/{golden,check}', 'inputs/damage'],
  ...['package/{api,names}', 'docs/reference', 'debug/results', 'parity/{judge,quick}'],
];

export default { test: { ...base.test, include: FILES.map((files) => `test/${files}.test.ts`) } };
