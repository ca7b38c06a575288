import { readFileSync } from 'node:fs';
import { dump, formatDump, transform } from '../../dist/src/index.js';
import { fileResolver } from '../../dist/src/system/file-resolver.js';
import { gdb, output } from '../support/index.js';
import { identityMap } from '../support/maps.js';
import { laidOut } from './build.js';

/** Translates a module, given as bytes or as a path beside which its other files lie, for an imagined compiler. */
export function translated(module, { search, map, ...options } = {}) {
  const isPath = typeof module === 'string';
  const bytes = isPath ? readFileSync(module) : module;
  const resolve = isPath ? fileResolver({ modulePath: module, ...search }) : undefined;
  const { elf, report } = transform(bytes, map ?? identityMap(bytes, options.module), { resolve, ...options });
  const saved = () => laidOut({ 'out.elf': elf });
  return {
    elf,
    report,
    /** The names under each reason for a harmful loss. */
    lost: Object.fromEntries(report.losses.flatMap(({ harmful, reason, names }) => (harmful ? [[reason, names]] : []))),
    text: () => formatDump(dump(elf, { stable: true })),
    dwarfdump: (...flags) => output('llvm-dwarfdump', [...flags, saved()]),
    gdb(commands) {
      const { stdout, stderr } = gdb(commands, [saved()]);
      return stdout + stderr;
    },
  };
}
