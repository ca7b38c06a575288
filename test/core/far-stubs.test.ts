import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { transform } from '../../dist/src/index.js';
import { freestanding } from '../inspect/modules.js';
import { lldb, tempFolder } from '../support/index.js';
import { baselineMap } from '../support/maps.js';

test('LLDB finds the lines of a jump table, though the gate for calls lies terabytes below it', () => {
  const [module, path] = [readFileSync(freestanding('inspect/trap.c')), join(tempFolder(), 'elf')];
  const table = 2 ** 44;
  const stubs = [
    { name: '__wasm_call_gate', address: 2 ** 40, size: 16 },
    { name: 'table', address: table, size: 64, forwards: true },
  ];
  writeFileSync(path, transform(module, { ...baselineMap(module, { address: table + 4096 }), stubs }).elf);
  expect(lldb([`image lookup --verbose --address ${table + 5}`], [path]).stdout).toContain('LineEntry');
});
