// Whether time and memory grow in step with input plus output, for large and oddly shaped modules.
import { rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '../test/support/files.js';
import { denseMap } from '../test/support/maps.js';
import { cliPath } from '../test/support/run.js';
import { generateModule } from './generate.js';
import { keptIn, timed } from './measure.js';

/** A cost for each byte may rise this much with the size: caches hold less of a larger heap. */
const ALLOWED_RISE = 1.5;

function moveEveryLocal({ functions }) {
  for (const entry of functions) {
    const [context, ...locals] = entry.values;
    const place = (local, from) => ({ load: 'cfa', offset: -32 - 16 * local - 8 * ((from / 4) % 2) });
    entry.values = [context];
    for (let from = 0; from < entry.size; from += 4) {
      for (const { local } of locals.slice(1, 3))
        entry.values.push({ local, from, to: from + 4, at: place(local, from) });
    }
  }
}

/** At scale 1, each has about 20 MB of DWARF, as Ruby does, except where the map or one function sets the limit. */
export const SHAPES = {
  'Like Ruby': { scales: [1, 3, 10], at: (scale) => ({ units: 550 * scale, functions: 28, statements: 80 }) },
  'One unit': { scales: [1, 3], at: (scale) => ({ units: 1, functions: 15_400 * scale, statements: 80 }) },
  'One function': { scales: [1, 3], at: (scale) => ({ units: 1, functions: 1, statements: 320_000 * scale }) },
  '200,000 functions': { scales: [1, 4], at: (scale) => ({ units: 50 * scale, functions: 1000, statements: 8 }) },
  'Locals that always move': {
    scales: [1, 3],
    at: (scale) => ({ units: 1, functions: 2, statements: 20_000 * scale }),
    changeMap: moveEveryLocal,
  },
};

export function writeInputs({ at, changeMap }, scale, folder) {
  const { bytes, dwarfSize } = generateModule(at(scale));
  const map = denseMap(bytes, { stackSlots: 0 });
  changeMap?.(map);
  writeFileSync(join(folder, 'module.wasm'), bytes);
  writeFileSync(join(folder, 'map.json'), JSON.stringify(map));
  return dwarfSize;
}

function run(shape, scale) {
  const cwd = tempFolder();
  const dwarfSize = writeInputs(shape, scale, cwd);
  const args = ['transform', 'module.wasm', '--map', 'map.json', '-o', 'elf', '--report', '-'];
  const { seconds, megabytes, stdout } = timed(process.execPath, [cliPath, ...args], { cwd });
  const size = ['module.wasm', 'map.json', 'elf'].reduce((sum, name) => sum + statSync(join(cwd, name)).size, 0);
  rmSync(cwd, { recursive: true });
  return { seconds, megabytes, size, dwarfSize, kept: keptIn(JSON.parse(stdout)) };
}

export async function measure() {
  return Object.entries(SHAPES).flatMap(([name, shape]) => {
    const [smallest, ...larger] = shape.scales.map((scale) => run(shape, scale));
    return larger.flatMap((result) => {
      const growth = result.size / smallest.size;
      const module = `${name}, ${Math.round(result.dwarfSize / 1e6)} MB of DWARF`;
      const beside = `the smallest × ${growth.toFixed(1)}`;
      const row = (work, key, unit) => {
        return { work, module, beside, ours: result[key], peer: smallest[key] * growth, unit, target: ALLOWED_RISE };
      };
      return [
        { ...row('Growth of time', 'seconds', 's'), kept: result.kept },
        row('Growth of memory', 'megabytes', 'MB'),
      ];
    });
  });
}
