// Native programs that use `include/redwarf.h`.
import { readFileSync } from 'node:fs';
import { join, parse } from 'node:path';
import { shellWord } from '../../dist/src/debug/shell.js';
import { cached, cliPath, output, root } from '../support/index.js';

export const header = join(root, 'include/redwarf.h');

/** For `REDWARF_SERVE`. */
export const serverCommand = (nodeFlags = []) =>
  [process.execPath, ...nodeFlags, cliPath, 'serve'].map(shellWord).join(' ');

/** No test is to depend on how fast the server starts. */
process.env.REDWARF_TIMEOUT = '600';

/** Builds a C file, with the header's implementation as a second one. */
export const buildHost = (source, flags = []) =>
  cached(parse(source).name, [readFileSync(source), readFileSync(header), flags], (path, cwd) => {
    output('gcc', [...flags, '-DREDWARF_IMPLEMENTATION', '-x', 'c', '-c', header, '-o', 'redwarf.o'], { cwd });
    output('gcc', [...flags, `-I${join(root, 'include')}`, source, 'redwarf.o', '-o', path], { cwd });
  });
