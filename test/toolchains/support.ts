import { basename } from 'node:path';
import { commandFile, redwarf, tool } from '../support/index.js';

export const DEBUGGERS = ['gdb', 'lldb'];

/** Each prints the innermost frame's place. */
const WHERE = {
  gdb: 'python place = gdb.newest_frame().find_sal(); print("@@", place.symtab and place.symtab.filename, place.line)',
  lldb: 'script place = lldb.thread.frames[0].line_entry; print("@" "@", place.file, place.line, flush=True)',
};

/** Gives all that a batch session printed. `subject` ends the command line. */
export function session(binary, subject, commands, options = {}) {
  const flags = ['--debugger', tool(binary), '--batch', commandFile(commands)];
  const { stdout, stderr } = redwarf(['debug', ...flags, ...subject], options);
  return stdout + stderr;
}

/** Runs to `start`, and gives the `file:line` after each of `commands`. */
export function walk(binary, subject, start, commands) {
  const where = WHERE[binary.startsWith('gdb') ? 'gdb' : 'lldb'];
  const log = session(binary, subject, [`tbreak ${start}`, 'run', ...commands.flatMap((command) => [command, where])]);
  return { log, places: [...log.matchAll(/^@@ (.*) (\d+)$/gm)].map(([, file, line]) => `${basename(file)}:${line}`) };
}
