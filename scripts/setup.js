// Installs what `requirements.js` lists and is missing. With `--all`, the extras too; with names, those as well.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { toolsFolder } from '../test/support/tools.js';
import { execute, fail, installDebianPackages } from './install.js';
import { DEBIAN_PACKAGES, ENVIRONMENTS } from './requirements.js';

const INSTALLERS = {
  conda: (folder, packages) => execute('micromamba', 'create', '-yq', '-p', folder, '-c', 'conda-forge', ...packages),
  cargo: (folder, packages) => execute('cargo', 'install', '--locked', '--root', folder, ...packages),
  go: (folder, packages) => execute('env', `GOBIN=${join(folder, 'bin')}`, 'go', 'install', ...packages),
  pip(folder, packages) {
    execute('python3', '-m', 'venv', folder);
    execute(join(folder, 'bin/pip'), 'install', '--quiet', ...packages);
  },
  aarch64Wheel(folder, packages) {
    INSTALLERS.pip(folder, ['--platform=manylinux2014_aarch64', '--no-deps', `--target=${folder}/site`, ...packages]);
  },
  npm(folder, packages) {
    mkdirSync(folder);
    execute('npm', 'pack', '--silent', '--pack-destination', folder, ...packages);
    execute('tar', '-xf', join(folder, readdirSync(folder)[0]), '-C', folder);
  },
};

// The stamp is written last, so an install that was interrupted or whose packages changed is done again.
function installEnvironment(name, { extra: _, ...source }) {
  const folder = join(toolsFolder, name);
  const stamp = `${folder}.json`;
  const wanted = JSON.stringify(source);
  if (existsSync(folder) && existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;
  console.log(`setup: installing ${folder}`);
  mkdirSync(toolsFolder, { recursive: true });
  for (const path of [stamp, folder]) rmSync(path, { recursive: true, force: true });
  const [[installer, packages]] = Object.entries(source);
  INSTALLERS[installer](folder, packages);
  writeFileSync(stamp, wanted);
}

const { values, positionals } = parseArgs({ options: { all: { type: 'boolean' } }, allowPositionals: true });
const unknown = positionals.find((name) => !(name in ENVIRONMENTS));
if (unknown) fail(`${unknown} is none of: ${Object.keys(ENVIRONMENTS).join(', ')}`);
installDebianPackages(DEBIAN_PACKAGES);
for (const [name, environment] of Object.entries(ENVIRONMENTS)) {
  if (!environment.extra || values.all || positionals.includes(name)) installEnvironment(name, environment);
}
