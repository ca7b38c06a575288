// Running installers, for the scripts that set a machine up.
import { spawnSync } from 'node:child_process';

export function fail(message) {
  console.error(`setup: ${message}`);
  process.exit(1);
}

export function execute(program, ...args) {
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  const { error, status } = spawnSync(program, args, { stdio: 'inherit', env });
  if (error?.code === 'ENOENT') fail(`${program} is not on PATH. Install it and try again.`);
  if (status !== 0) fail(`"${program} ${args.join(' ')}" failed.`);
}

export function installDebianPackages(names) {
  const query = spawnSync('dpkg-query', ['--list'], { encoding: 'utf8' });
  if (query.error) fail(`this needs Debian 12, with these packages: ${names.join(' ')}`);
  const installed = new Set(query.stdout.match(/(?<=^[ih]i +)[^ :]+/gm));
  const missing = names.filter((name) => !installed.has(name));
  if (missing.length === 0) return;
  if (process.getuid() !== 0) fail(`installing needs root. Run: sudo apt-get install ${missing.join(' ')}`);
  execute('apt-get', 'update', '-qq');
  execute('apt-get', 'install', '-y', '-qq', ...missing);
}
