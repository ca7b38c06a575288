// Builds fixtures with the real `emcc`, into `.cache/`.
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join, parse } from 'node:path';
import { cached } from './cache.js';
import { fixture } from './files.js';
import { output } from './run.js';
import { tool, toolsFolder } from './tools.js';

/** Gives the path of the `.js` file. The module, and whatever else the flags ask for, lies beside it. */
export function compileEmscripten(sources, flags = ['-g'], env = {}) {
  const paths = [sources].flat().map(fixture);
  const driver = tool(paths.some((path) => path.endsWith('.cpp')) ? 'emscripten/em++' : 'emscripten/emcc');
  const prefix = join(toolsFolder, 'emscripten');
  const environment = {
    PATH: [process.env.PATH, join(prefix, 'bin')].join(delimiter),
    EM_BINARYEN_ROOT: join(toolsFolder, 'binaryen'),
    ...env,
  };
  const key = [paths, flags, env, ...paths.map((path) => readFileSync(path))];
  return cached(`${parse(paths[0]).name}.js`, key, (target, cwd) => {
    // The cache lies inside our package, where a `.js` file would be an ES module.
    writeFileSync(join(cwd, 'package.json'), '{ "type": "commonjs" }');
    output(driver, [...flags, ...paths, '-o', target], { cwd, env: environment, timeout: 1_200_000 });
  });
}
