// redwarf, and with it the portable engine, in Node for AArch64. The debugger is this machine's.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliPath, commandFile, run, tempFolder, tool, toolsFolder } from '../support/index.js';
import { at, stock } from './support.js';

const node = [tool('qemu-aarch64'), '-L', '/usr/aarch64-linux-gnu', join(toolsFolder, 'node-aarch64/package/bin/node')];

test('redwarf debug takes the portable engine by itself', () => {
  // The kernel cannot start that Node, so redwarf gets a script in its place.
  const [wrapper, preload] = ['node', 'preload.cjs'].map((name) => join(tempFolder(), name));
  writeFileSync(wrapper, `#!/bin/sh\nexec '${node.join("' '")}' "$@"\n`, { mode: 0o755 });
  writeFileSync(preload, `process.execPath = ${JSON.stringify(wrapper)}; console.error(process.arch);`);
  const commands = ['break stack if height == 0', 'run divide', 'backtrace', 'print weigh(top, 1)', 'continue'];
  const args = ['--require', preload, cliPath, 'debug', stock(), '--batch', commandFile(commands)];
  const { stdout, stderr } = run(wrapper, args, { timeout: 900_000 });
  expect(stderr).toMatch(/^arm64\nredwarf: using --engine portable/);
  expect(stdout).toMatch(/#0 +stack \(height=0\).*\n#1 .*height=1.*\n#2 .*height=2.*\n#3 .* main[^$]*\$1 = 11\n/);
  expect(stdout).toMatch(RegExp(`${at('divide')}\\n.*\\nWasm trap: division by zero`));
}, 900_000);
