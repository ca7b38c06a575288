import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { gdb, output } from '../support/index.js';
import { at, attached, cli, HOST } from './build.js';
import { frames, session } from './transcript.js';

const CRASH = [`overdraw@${at('fault')}`, `crash@${at('crash')}`];
const guestFrames = (text) => frames(text).filter((frame) => frame.includes('@library.c'));

describe.each([
  ['-O0', {}],
  ['pinned -O2', { flags: ['-O2'], pinFlags: [] }],
])('%s', (_, options) => {
  const { program, original, folder, wasm } = attached(options);

  test('a core dump of the original shows the source backtrace and variables', () => {
    const core = join(folder, 'core');
    gdb(['run', `generate-core-file ${core}`], [original, 'crash']);
    const commands = [
      'echo @@\\n',
      'bt',
      'echo @@',
      'frame function overdraw',
      'p amount',
      'p before',
      'p current.next->balance',
    ];
    const { stdout } = gdb([`core-file ${core}`, ...commands], [program]);
    expect(guestFrames(stdout.split('@@')[1])).toEqual(CRASH);
    expect(stdout).toMatch(/\$1 = 7\n\$2 = \d+\n\$3 = 5000000\d+\n/);
  });

  test.each(['addr2line', 'llvm-symbolizer'])('%s names source lines of the guest and the host', (symbolizer) => {
    const lines = [at('deposit'), at('halve'), at('host print', HOST)];
    const { stdout } = gdb(
      lines.map((line) => `break ${line}`),
      [program],
    );
    const addresses = stdout.match(/(?<=Breakpoint \d at )0x\w+/g);
    const answers = output(symbolizer, ['-f', '-e', program, ...addresses]).split(/\n+/);
    expect(answers.filter((_, i) => i % 2 === 0).slice(0, 3)).toEqual(['deposit', 'halve', 'main']);
    expect(answers.filter((_, i) => i % 2).map((place) => basename(place).match(/[^:]+:\d+/)[0])).toEqual(lines);
  });

  test('a stripped executable finds its separate debug file', () => {
    const [stripped, debugFile] = ['stripped', 'bank.debug'].map((name) => join(folder, name));
    cli(['attach', wasm, original, '-o', stripped, '--separate-debug', debugFile]);
    expect(output('readelf', ['-S', '-W', stripped])).not.toMatch(/\.debug_|\.symtab/);
    expect(output(stripped)).toBe(output(original));
    const { stop } = session({ stop: [`break ${at('deposit')}`, 'run', 'p amount', 'bt'] }, [stripped]);
    expect(stop).toContain('$1 = 16');
    expect(frames(stop).at(-1)).toBe(`main@${at('host call', HOST)}`);
  });
});
