// The translation of a whole module, beside a native reader and beside a plain copy in Node.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '../test/support/files.js';
import { denseMap } from '../test/support/maps.js';
import { cliPath } from '../test/support/run.js';
import { keptIn, MODULES, medians, timed } from './measure.js';

export const MEMORY_LIMIT = 600;
export const VERIFY = 'llvm-dwarfdump --verify';

/** Runs a script of this folder that times itself, and takes its time in place of the process's. */
export function selfTimed(script, ...args) {
  const { megabytes, stdout } = timed(process.execPath, [join(import.meta.dirname, script), ...args]);
  return { ...JSON.parse(stdout), megabytes };
}

function measureModule(module, path) {
  const folder = tempFolder();
  const mapPath = join(folder, 'map.json');
  writeFileSync(mapPath, JSON.stringify(denseMap(readFileSync(path), { stackSlots: 0 })));
  const { verify, command, call, floor } = medians({
    verify: () => timed('llvm-dwarfdump', ['--verify', path], { mayFail: true }),
    command: () => timed(process.execPath, [cliPath, 'transform', path, '--map', mapPath, '-o', join(folder, 'elf')]),
    call: () => selfTimed('library-call.js', path, mapPath),
    floor: () => selfTimed('floor.js', path),
  });
  const row = (work, ours, beside, peer, target, unit = 's') => {
    return { work, module, beside, ours, peer, unit, target, kept: keptIn(call.report) };
  };
  return [
    row('transform, whole command', command.seconds, VERIFY, verify.seconds, 2),
    row('transform, peak memory', command.megabytes, 'the limit', MEMORY_LIMIT, 1, 'MB'),
    row('Library call', call.seconds, VERIFY, verify.seconds, 1),
    row('Library call', call.seconds, 'a plain copy in Node', floor.seconds, 3),
  ];
}

export async function measure() {
  return Object.entries(MODULES).flatMap(([module, path]) => measureModule(module, path));
}
