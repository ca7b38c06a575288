import type { TransformOptions } from './options.js';

type PrefixMap = TransformOptions['prefixMap'];

const WINDOWS_ROOT = /^([a-z]:([\\/]|$)|\\\\)/i;

export function isAbsolutePath(path: string): boolean {
  return path.startsWith('/') || WINDOWS_ROOT.test(path);
}

function join(directory: string, rest: string): string {
  return directory && rest ? `${directory.replace(/\/$/, '')}/${rest}` : directory || rest;
}

/** What follows `prefix`, if it ends at a separator. Windows paths match in any case and with either separator. */
function after(prefix: string, path: string): string | undefined {
  if (prefix === '') return isAbsolutePath(path) ? undefined : path;
  const fold = (text: string): string => (WINDOWS_ROOT.test(prefix) ? text.toLowerCase() : text).replaceAll('\\', '/');
  const start = fold(prefix).replace(/\/$/, '');
  if (fold(path.slice(0, start.length)) !== start || !/^([\\/]|$)/.test(path.slice(start.length))) return undefined;
  return path.slice(start.length + 1).replaceAll('\\', '/');
}

function replacePrefix(path: string, prefixMap: PrefixMap = []): string | undefined {
  for (const [from, to] of prefixMap) {
    const rest = after(from, path);
    if (rest !== undefined) return join(to, rest) || '.';
  }
  return undefined;
}

/**
 * A file name as the output should have it. A Windows path gets a forward slash before its last part, without which a
 * debugger on Linux sees no file name in it, and with a prefix map gets them throughout. `base` is the directory, as the module spells it, from which a relative `path`
 * counts: a prefix may reach across the two.
 */
export function remapPath(path: string, prefixMap: PrefixMap, base: string = ''): string {
  const windows = WINDOWS_ROOT.test(path) || WINDOWS_ROOT.test(base);
  if (!prefixMap?.length) return windows ? path.replace(/\\(?=[^\\/]*$)/, '/') : path;
  const own = windows ? path.replaceAll('\\', '/') : path;
  if (base === '' || isAbsolutePath(path)) return replacePrefix(own, prefixMap) ?? own;
  const whole = replacePrefix(join(base, own), prefixMap);
  if (whole === undefined) return replacePrefix(own, prefixMap) ?? own;
  return whole === join(remapPath(base, prefixMap), own) ? own : whole;
}

export function remapDirectory(path: string, prefixMap: PrefixMap): string {
  return path && prefixMap?.length ? remapPath(path, prefixMap) : path;
}
