import { expect, test } from 'vitest';
import { remapPath } from '../../dist/transform/paths.js';

test.each([
  ['/build/app/a.c', '', '/build=/home/me', '/home/me/app/a.c'],
  ['/build', '', '/build/=/home/me', '/home/me'],
  ['/builder/a.c', '', '/build=/home/me', '/builder/a.c'],
  ['/Build/a.c', '', '/build=/home/me', '/Build/a.c'],
  ['/build/a.c', '', '/build/=', 'a.c'],
  ['/build/a.c', '', '/=/mnt/', '/mnt/build/a.c'],
  ['./lib', '', '.=/home/me', '/home/me/lib'],
  ['lib/a.c', '/build', '/build=/home/me', 'lib/a.c'],
  ['lib/a.c', '/build', '/build/lib=/vendor', '/vendor/a.c'],
  ['lib/a.c', '/build', 'lib=/vendor', '/vendor/a.c'],
  ['C:\\Users\\Me\\app\\a.c', '', 'c:/users/me=/home/me', '/home/me/app/a.c'],
  ['C:/Users/Me/a.c', '', 'C:\\Users\\Me\\=/home/me', '/home/me/a.c'],
  ['\\\\server\\share\\a.c', '', '\\\\server\\share=/mnt', '/mnt/a.c'],
  ['src\\a.c', 'C:\\app', 'C:\\app=/app', 'src/a.c'],
  ['src\\a.c', 'C:\\app', 'C:\\app\\src=/code', '/code/a.c'],
  ['D:\\other\\a.c', '', 'C:\\app=/app', 'D:/other/a.c'],
  ['odd\\name.c', '/build', '/x=/y', 'odd\\name.c'],
])('%s in "%s" with %s is %s', (path, base, pair, expected) => {
  expect(remapPath(path, [pair.split('=')], base)).toBe(expected);
});
