import { copyFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { codeBlocks } from '../support/docs.js';
import { cliPath, output, tempFolder, tool } from '../support/index.js';
import { at, HOST, libraryModule, WABT } from './build.js';
import { frames, session } from './transcript.js';

test("each of the manual's examples makes a program that shows the guest's source", () => {
  const cwd = tempFolder();
  copyFileSync(libraryModule(), join(cwd, 'bank.wasm'));
  copyFileSync(HOST, join(cwd, 'host.c'));
  const prefix = dirname(dirname(tool(WABT['1.0.40'])));
  const env = {
    PATH: `${prefix}/bin:${process.env.PATH}`,
    CPATH: `${prefix}/include`,
    LIBRARY_PATH: `${prefix}/lib`,
    CLI: cliPath,
  };
  const examples = codeBlocks('docs/wasm2c.md', 'sh');
  expect(examples).toHaveLength(3);
  for (const example of examples) {
    output('sh', ['-ec', `redwarf() { node "$CLI" "$@"; }\n${example}`], { cwd, env });
    const { stop } = session({ stop: [`break ${at('deposit')}`, 'run', 'p amount', 'bt'] }, [join(cwd, 'host')]);
    expect(stop).toContain('$1 = 16');
    expect(frames(stop).at(-1)).toBe(`main@${at('host call', HOST)}`);
  }
});
