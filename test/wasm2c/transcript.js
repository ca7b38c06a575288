// GDB sessions whose output can be compared between a guest and its native build.

import { readFileSync } from 'node:fs';
import { cached, gdb, output } from '../support/index.js';
import { HOST, LIBRARY } from './build.js';

/** library.c compiled directly by the guest's compiler, and its host by `cc`. */
export function nativeProgram(cc = 'clang') {
  return cached('native-bank', [cc, readFileSync(LIBRARY), readFileSync(HOST)], (path, cwd) => {
    output('clang', ['-g', '-c', LIBRARY], { cwd });
    output(cc, ['-g', '-DNATIVE', 'library.o', HOST, '-o', path], { cwd });
  });
}

/** Without what differs between two builds of one source: addresses, symbols of data, and folders. */
export function comparable(text) {
  return text
    .replace(/0x[0-9a-f]{4,}( <[^>]*>)?/g, 'ADDRESS')
    .replace(/ADDRESS in |(?<=^ADDRESS)\t/gm, '')
    .replace(/ at \S[^\n]*\/(?=[\w.]+:\d+)/g, ' at ');
}

/** Runs `{ title: commands }` in one session, and gives each title's output. */
export function session(steps, commandLine, options) {
  const commands = Object.entries(steps).flatMap(([title, list]) => [`echo @@${title}\\n`, ...list]);
  const { stdout, stderr } = gdb(commands, commandLine, options);
  const parts = stdout.split(/^@@(.*)\n/m).slice(1);
  const outputs = Object.fromEntries(parts.flatMap((part, i) => (i % 2 ? [] : [[part, comparable(parts[i + 1])]])));
  return { ...outputs, stderr };
}

/** `function@file:line` for each frame of the backtraces in a text. */
export function frames(text) {
  const lines = text.matchAll(/^#\d+ +(?:0x\w+ in )?(\S+) \(.*\)(?: at (?:.*\/)?(\S+))?/gm);
  return Array.from(lines, ([, name, place]) => (place ? `${name}@${place}` : name));
}
