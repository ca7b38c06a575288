// The compiler in `examples/cranelift`, and its two ways to run a module.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached, cliPath, output, root, toolsFolder } from '../support/index.js';

export const exampleFolder = join(root, 'examples/cranelift');
/** Outside the checkout, since Cranelift takes two minutes to build. */
const target = join(toolsFolder, 'cranelift-example');

let isBuilt = false;

export function clifwasm() {
  if (!isBuilt)
    output('cargo', ['build', '--quiet', `--target-dir=${target}`], { cwd: exampleFolder, timeout: 1_800_000 });
  isBuilt = true;
  return join(target, 'debug/clifwasm');
}

/** The folder with `guest.o` and `map.json`. */
export const compiled = (modulePath) =>
  cached('guest.o', [readFileSync(modulePath), readFileSync(clifwasm())], (_, cwd) =>
    output(clifwasm(), ['object', modulePath, 'guest.o', 'map.json'], { cwd, timeout: 900_000 }),
  ).replace(/\/guest\.o$/, '');

export function linked(modulePath, cwd) {
  const [object, map] = ['guest.o', 'map.json'].map((name) => join(compiled(modulePath), name));
  output(process.execPath, [cliPath, 'attach', modulePath, object, '--map', map, '-o', 'guest.o'], { cwd });
  output('cc', ['guest.o', join(exampleFolder, 'runtime.c'), join(exampleFolder, 'start.c'), '-o', 'guest'], { cwd });
  return join(cwd, 'guest');
}
