import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describe } from '../../dist/src/engines/portable/image.js';
import { instrument } from '../../dist/src/engines/portable/instrument.js';
import { noChannel } from '../../dist/src/engines/portable/rewrite/channel.js';
import { PLACE } from '../../dist/src/engines/shared/machine/machine.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { describeModule } from '../../dist/transform/describe.js';
import { compileWasm, output, tempFolder } from '../support/index.js';

test('LLVM reads the 32-bit image, and the program can stop at each of its statements', () => {
  // Most of it is the C library, which is optimized.
  const module = new WasmModule(readFileSync(compileWasm('portable/orders.c', { opt: 'O2' })));
  const debugInfo = describeModule(module, {});
  const { layout } = instrument(module, debugInfo, { store: 'memory', channel: noChannel });
  const { elf, code } = describe(module, debugInfo, layout, { addresses: 'flatForLldb' });
  const path = join(tempFolder(), 'image');
  writeFileSync(path, elf);

  const lines = output('llvm-dwarfdump', ['--debug-line', path], { maxBuffer: 2 ** 28 });
  expect(lines).toContain('file format elf32-i386');
  const statements = Array.from(lines.matchAll(/^(0x\w+) +[1-9].* is_stmt(?!.*end_sequence)/gm), ([, address]) =>
    Number(address),
  );
  expect(statements.length).toBeGreaterThan(1000);
  expect(statements.filter((address) => layout.places[address - code] !== PLACE.marker)).toEqual([]);
});
