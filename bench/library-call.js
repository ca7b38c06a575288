// Times one cold call of `transform`, with the module and the parsed JSON of the map already in memory.
import { readFileSync } from 'node:fs';
import { transform } from '../dist/src/index.js';

const [modulePath, mapPath] = process.argv.slice(2);
const module = readFileSync(modulePath);
const map = JSON.parse(readFileSync(mapPath, 'utf8'));
const start = performance.now();
const { elf, report } = transform(module, map);
const seconds = (performance.now() - start) / 1000;
console.log(JSON.stringify({ seconds, bytes: elf.length, report: { ...report, losses: undefined } }));
