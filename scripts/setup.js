// Installs what `requirements.js` lists and is missing. With `--all`, the extras too; with names, those as well.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { toolsFolder } from '../test/support/tools.js';
import { DEBIAN_PACKAGES, ENVIRONMENTS } from './requirements.js';

function fail(message) {
  console.error(`setup: ${message}`);
  process.exit(1);
}

function execute(program, ...args) {
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  const { error, status } = spawnSync(program, args, { stdio: 'inherit', env });
  if (error?.code === 'ENOENT') fail(`${program} is not on PATH. Install it and run "npm run setup" again.`);
  if (status !== 0) fail(`"${program} ${args.join(' ')}" failed.`);
}

function installDebianPackages() {
  const query = spawnSync('dpkg-query', ['--list'], { encoding: 'utf8' });
  if (query.error) fail(`the tests need Debian 12, with these packages: ${DEBIAN_PACKAGES.join(' ')}`);
  const installed = new Set(query.stdout.match(/(?<=^[ih]i +)[^ :]+/gm));
  const missing = DEBIAN_PACKAGES.filter((name) => !installed.has(name));
  if (missing.length === 0) return;
  if (process.getuid() !== 0) fail(`installing needs root. Run: sudo apt-get install ${missing.join(' ')}`);
  execute('apt-get', 'update', '-qq');
  execute('apt-get', 'install', '-y', '-qq', ...missing);
}

const INSTALLERS = {
  conda: (folder, packages) => execute('micromamba', 'create', '-yq', '-p', folder, '-c', 'conda-forge', ...packages),
  cargo: (folder, packages) => execute('cargo', 'install', '--locked', '--root', folder, ...packages),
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
installDebianPackages();
for (const [name, environment] of Object.entries(ENVIRONMENTS)) {
  if (!environment.extra || values.all || positionals.includes(name)) installEnvironment(name, environment);
}
