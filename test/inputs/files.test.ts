import { chmodSync, linkSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readInput, readMapFile, writeOutputs } from '../../dist/src/cli/files.js';
import { root, run, tempFolder } from '../support/index.js';

function saved(text, name = 'map.json') {
  const path = join(tempFolder(), name);
  writeFileSync(path, text);
  return path;
}

describe('reading', () => {
  test('a map with a BOM and CRLF reads as a clean one', async () => {
    const text = '\ufeff{\r\n  "version": 1,\r\n  "x-é": []\r\n}\r\n';
    expect(await readMapFile(saved(text))).toEqual({ version: 1, 'x-é': [] });
  });

  test.each([
    ['{\n  "a": 1,\n}', 'line 3, column 1'],
    ['{\r\n  "a": [1,\r\n    oops]}', 'line 3, column 5: Unexpected "o"'],
    ['{\n"a": [1, 2,]}', 'line 2, column 12: Unexpected "]"'],
    ['{"a":\n [1', 'line 2, column 4'],
    ['', 'line 1, column 1'],
    ['NaN', 'line 1, column 1'],
  ])('the mistake in %j is placed', async (text, place) => {
    const path = saved(text);
    await expect(readMapFile(path)).rejects.toThrow(`${path}: not valid UTF-8 JSON at ${place}`);
  });

  test('a folder or a missing file is named', async () => {
    const folder = tempFolder();
    await expect(readInput(folder)).rejects.toThrow(`${folder}: illegal operation on a directory`);
    await expect(readInput(join(folder, 'no'))).rejects.toThrow(`${folder}/no: no such file or directory`);
  });
});

describe('writing', () => {
  test('a replaced file keeps its mode, and a link to it stays a link', async () => {
    const path = saved('old', 'out');
    chmodSync(path, 0o777);
    symlinkSync(path, `${path}.link`);
    await writeOutputs([{ path: `${path}.link`, data: 'new' }]);
    expect([readFileSync(path, 'utf8'), statSync(path).mode & 0o777]).toEqual(['new', 0o777]);
  });

  test('when one output fails, no other is left', async () => {
    const folder = tempFolder();
    const outputs = ['a', 'missing/b'].map((name) => ({ path: join(folder, name), data: name }));
    await expect(writeOutputs(outputs)).rejects.toThrow(`${folder}/missing/b: cannot write: no such file`);
    expect(readdirSync(folder)).toEqual([]);
  });

  test('an input is not replaced under another name, nor one output by another', async () => {
    const path = saved('input');
    linkSync(path, `${path}.2`);
    await expect(writeOutputs([{ path: `${path}.2`, data: '' }], [path])).rejects.toThrow('is an input');
    const twice = { path: `${path}.3`, data: '' };
    await expect(writeOutputs([twice, twice])).rejects.toThrow('two outputs go to');
    expect(readFileSync(path, 'utf8')).toBe('input');
  });

  test('Ctrl-C during the write leaves the old file and nothing else', () => {
    const path = saved('old', 'out');
    const script = `
      const { writeOutputs } = await import(process.argv[1]);
      const interrupting = { path: process.argv[2], get data() { process.kill(process.pid, 'SIGINT'); return 'new'; } };
      await writeOutputs([interrupting]);`;
    const files = join(root, 'dist/src/cli/files.js');
    expect(run(process.execPath, ['--input-type=module', '-e', script, files, path]).signal).toBe('SIGINT');
    expect([readdirSync(join(path, '..')), readFileSync(path, 'utf8')]).toEqual([['out'], 'old']);
  });
});
