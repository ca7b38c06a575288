// What other people's tools say of a linked program.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { gdb, output, run, tempFolder, tool } from '../support/index.js';
import { binutil, guestLine, HOST_CALL } from './build.js';

export function verifierErrors(path) {
  const { stdout, stderr } = run('llvm-dwarfdump', ['--verify', path]);
  const errors = `${stdout}${stderr}`.match(/^error.*/gm) ?? [];
  return errors.length === 0 && !stdout.includes('No errors.') ? [stdout + stderr] : errors;
}

/** All that the program loads. */
export function loadedBytes(path, arch = 'x86_64') {
  const image = join(tempFolder(), 'image');
  output(binutil(arch, 'objcopy'), ['-O', 'binary', '-R', '.note.gnu.build-id', path, image]);
  return readFileSync(image).toString('base64');
}

/** Each function's `[address, size]`, by name. */
export function functionsOf(path) {
  const rows = output('llvm-nm', ['-S', '--defined-only', path]).matchAll(/^(\w+) (\w+) [tTW] (\S+)$/gm);
  return new Map(Array.from(rows, ([, address, size, name]) => [name, [parseInt(address, 16), parseInt(size, 16)]]));
}

/** The address of each instruction of these functions. */
export function instructionsOf(path, names) {
  const text = output('llvm-objdump', ['-d', `--disassemble-symbols=${names}`, '--no-show-raw-insn', path]);
  return Array.from(text.matchAll(/^ +([0-9a-f]+):/gm), ([, address]) => `0x${address}`);
}

/** For each address, its functions and lines, inlined ones included. */
export function positions(path, addresses, program = 'addr2line') {
  const text = output(program, ['-a', '-f', '-i', '-p', '-s', '-e', path], { input: addresses.join('\n') });
  return text.split(/^(?=0x)/m).map((answer) =>
    answer
      .replace(/^\w+: /, '')
      .replace(/\s+/g, ' ')
      .trim(),
  );
}

/** For each address, the CFA and the registers that are in memory. */
export function unwindRules(path, addresses) {
  const rows = [];
  const text = output('llvm-dwarfdump', ['--debug-frame', path]);
  for (const entry of text.split(/^(?=\w{8} \w+ \w+ (?:FDE|CIE))/m)) {
    const [, end] = / FDE .* pc=\w+\.\.\.(\w+)/.exec(entry) ?? [];
    for (const [, from, cfa, rest] of end ? entry.matchAll(/^ +(0x\w+): (CFA=[^:\n]+)(.*)/gm) : [])
      rows.push({
        from: Number(from),
        end: parseInt(end, 16),
        rule: [cfa, ...(rest.match(/\w+=\[.*?\]/g) ?? [])].join(),
      });
  }
  return addresses.map((address) => rows.findLast(({ from, end }) => from <= address && address < end)?.rule);
}

/** GDB's output for a program that runs here or under QEMU. */
export async function debugged(program, commands, arch = 'x86_64') {
  if (arch === 'x86_64') return gdb([commands[0], 'run', ...commands.slice(1)], [program]).stdout;
  const socket = join(tempFolder(), 'gdb');
  const qemu = spawn(tool(`qemu-${arch}`), ['-L', `/usr/${arch}-linux-gnu`, '-g', socket, program], {
    stdio: 'ignore',
  });
  const ended = once(qemu, 'exit');
  try {
    while (!existsSync(socket) && qemu.exitCode === null) await setTimeout(20);
    const connect = ['set auto-solib-add off', `set sysroot /usr/${arch}-linux-gnu`, `target remote ${socket}`];
    return gdb([...connect, commands[0], 'continue', ...commands.slice(1)], [program], { debugger: 'gdb-multiarch' })
      .stdout;
  } finally {
    qemu.kill('SIGKILL');
    await ended;
  }
}

/** Commands for `debugged`, and what they must show. */
export const SESSION = [
  `break ${guestLine('deposit')} if amount == 20`,
  'backtrace',
  'print *account',
  'print deposits',
  'up',
  'info locals',
];
export const SEEN = RegExp(
  [
    `#0 +deposit \\(account=0x\\w+, amount=20\\) at \\S+${guestLine('deposit')}`,
    `#1 .* settle \\(rounds=3\\) at \\S+${guestLine('call')}`,
    ` main \\(argc=1, .*${HOST_CALL}`,
    '\\$1 = {owner = 0x\\w+, balance = 120}',
    '\\$2 = 1',
    'amount = 20\\nround = 2',
  ].join('[^]*'),
);
