// redwarf as cargo's runner, set up as the manual says. Only Debian's Rust has a standard library for WASI.
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { codeBlocks } from '../support/docs.js';
import { cliPath, commandFile, fixture, run, tempFolder, tool } from '../support/index.js';
import { marked } from './builds.js';
import { DEBUGGERS } from './support.js';

const at = (mark) => marked('parcels/src/main.rs', mark);

function cargo(binary, commands, [verb, ...args]) {
  const cwd = tempFolder();
  cpSync(fixture('toolchains/parcels'), cwd, { recursive: true });
  const ours = [process.execPath, cliPath, 'debug', '--debugger', tool(binary), '--batch', commandFile(commands)];
  const [settings] = codeBlocks('docs/rust.md', 'toml');
  mkdirSync(join(cwd, '.cargo'));
  writeFileSync(
    join(cwd, '.cargo/config.toml'),
    settings.replace('wasip1', 'wasi').replace('redwarf debug', ours.join(' ')),
  );
  const env = { RUSTC: '/usr/bin/rustc' };
  const { stdout, stderr } = run('/usr/bin/cargo', [verb, '--target=wasm32-wasi', ...args], { cwd, env });
  return stdout + stderr;
}

test.each(DEBUGGERS)('cargo run passes its arguments, and %s shows the frame that panics', (binary) => {
  const log = cargo(binary, ['run', 'p grams + 1'], ['run', '--', '20', '3000']);
  expect(log).toContain('20 g costs 2');
  expect(log).toMatch(RegExp(`Wasm trap: unreachable.\n.*postage.*${at('price')}`));
  expect(log).toMatch(/[=)] 3001$/m);
});

test('cargo test passes a filter and flags, and a failed assertion stops in the test', () => {
  const commands = ['break parcels::postage', 'run', 'continue', 'print cost'];
  const log = cargo('gdb', commands, ['test', 'parcel', '--', '--nocapture']);
  expect(log).toMatch(
    RegExp(`running 1 test.*postage \\(grams=600\\).*in parcels::parcel .*${at('expect')}.*= 9\n`, 's'),
  );
});
