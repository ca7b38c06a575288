import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { EnvironmentError } from '../../system/errors.js';
import { fileResolver } from '../../system/file-resolver.js';
import { attach } from '../attach.js';
import type { Launcher, LaunchRequest } from '../engine.js';
import { findProgram } from '../shared/tools.js';
import { compilePinned } from './compile.js';

const FEATURES = ['--enable', 'all-proposed'];

function guestFlags({ dirs, env }: LaunchRequest): string[] {
  if (Object.keys(env).length > 0) throw new EnvironmentError('WAVM gives the program no environment: drop --env');
  if (dirs.length > 1 || dirs.some(({ guest }) => guest !== '/')) {
    throw new EnvironmentError('WAVM gives the program one folder, as its root: use --dir HOST::/');
  }
  return dirs.flatMap(({ host }) => ['--mount-root', host]);
}

export const launch: Launcher = async (request) => {
  const { modulePath, options, search, scratch } = request;
  const flags = guestFlags(request);
  const wavm = findProgram('wavm');
  if (!wavm) throw new EnvironmentError('wavm is not on PATH: install WAVM, or choose another --engine');
  const wasm = readFileSync(modulePath);
  const compiled = await compilePinned(wasm, { wavm, wavmArgs: FEATURES });
  const { artifact } = await attach(wasm, compiled, { ...options, resolve: search && fileResolver(search) });
  // The file's name is the program's first argument.
  const path = join(scratch, `${basename(modulePath, '.wasm')}.wasm`);
  writeFileSync(path, artifact);
  return { program: wavm, args: ['run', '--precompiled', '--abi=wasi', ...FEATURES, ...flags, path] };
};
