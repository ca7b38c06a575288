import { spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { cliPath, commandFile, compileWasm, tempFolder, tool } from '../support/index.js';

/** The ids of the processes that have inherited this temporary folder. */
function processesWith(folder) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const inherits = readFileSync(`/proc/${pid}/environ`, 'utf8').includes(`TMPDIR=${folder}\0`);
      return inherits ? [Number(pid)] : [];
    } catch {
      return [];
    }
  });
}

test.concurrent.each([
  ['gdb', []],
  ['gdb18', ['--no-relay']],
  ['lldb', []],
])('SIGKILL leaves no process or file behind, with %s %j', async (binary, flags) => {
  const folder = tempFolder();
  // The second command would keep a debugger busy after it has lost the relay.
  const batch = commandFile(['run', 'run', 'while 1', 'end']);
  const args = [cliPath, 'debug', compileWasm('relay/spin.c'), '--debugger', tool(binary), '--batch', batch, ...flags];
  const child = spawn(process.execPath, args, { env: { ...process.env, TMPDIR: folder } });
  let said = '';
  child.stdout.on('data', (text) => {
    said += text;
  });
  const patience = { timeout: 60_000, interval: 200 };
  try {
    await vi.waitFor(() => expect(said).toContain('spinning'), patience);
    expect(processesWith(folder).length).toBeGreaterThan(2);
  } finally {
    child.kill('SIGKILL');
  }
  try {
    await vi.waitFor(() => expect([...processesWith(folder), ...readdirSync(folder)]).toEqual([]), patience);
  } finally {
    for (const pid of processesWith(folder)) process.kill(pid, 'SIGKILL');
  }
});
