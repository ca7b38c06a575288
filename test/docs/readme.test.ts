import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { codeBlocks, page } from '../support/docs.js';
import { output, root } from '../support/index.js';

const pages = readdirSync(join(root, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

const anchorsOf = (path) =>
  Array.from(page(path).matchAll(/^#+ (.*)$/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test("the demo prints the README's session", () => {
  const session = (text) =>
    text
      .replace(/0x[\da-f]+/g, '0x')
      .split('\n')
      .filter((line) => line && !/^\$ |^Breakpoint \d+ at /.test(line));
  const printed = output(process.execPath, ['scripts/demo.js'], { cwd: root });
  expect(session(printed)).toEqual(session(codeBlocks('README.md', 'console')[0]));
});

test('the README lists every page', () => {
  expect(pages.filter((path) => !page('README.md').includes(`(${path})`))).toEqual([]);
});

test.each(['README.md', ...pages])('every link in %s leads somewhere', (path) => {
  const prose = page(path).replace(/^```.*?^```$|`[^`\n]*`/gms, 'code');
  const broken = Array.from(prose.matchAll(/\]\(([^):]*)\)/g), ([, link]) => link).filter((link) => {
    const [file, anchor] = link.split('#');
    const target = file ? join(dirname(path), file) : path;
    return !existsSync(join(root, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});
