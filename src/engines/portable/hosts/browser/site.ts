// The files of a web application, with our script in its pages and workers.
import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';
import { extname, join, sep } from 'node:path';
import { Script } from 'node:vm';
import { isWasm } from '../../../../read/wasm/sections.js';
import { intoPage, intoWorker } from './inject.js';

export interface Answer {
  status?: number;
  type?: string;
  headers?: OutgoingHttpHeaders;
  body?: Uint8Array | string;
  /** It has our script, and the browser is about to show it. */
  isPage?: boolean;
  /** The path of the module that it is. */
  module?: string;
}

const HTML = 'text/html';
/** A browser recognizes images, fonts and media by their contents. */
const CONTENT_TYPES: Record<string, string> = {
  '.cjs': 'text/javascript',
  '.css': 'text/css',
  '.htm': HTML,
  '.html': HTML,
  '.js': 'text/javascript',
  '.json': 'application/json',
  '.mjs': 'text/javascript',
  '.svg': 'image/svg+xml',
  '.txt': 'text/plain',
  '.wasm': 'application/wasm',
};
const NOT_FOUND: Answer = { status: 404, body: 'redwarf: no such file\n' };

const typeOf = (path: string): string => CONTENT_TYPES[extname(path).toLowerCase()] ?? 'application/octet-stream';

/** `root` has no symbolic link in it. A path is judged after its dots and links are resolved, so none leads outside. */
function find(root: string, urlPath: string): { path: string; isFolder: boolean } | undefined {
  try {
    const path = realpathSync(join(root, decodeURIComponent(urlPath)));
    const stats = statSync(path);
    const isInside = join(path, sep).startsWith(join(root, sep));
    return isInside && (stats.isFile() || stats.isDirectory()) ? { path, isFolder: stats.isDirectory() } : undefined;
  } catch {
    // It is missing, or is no path at all.
    return undefined;
  }
}

/** Emscripten names a page after its program. */
function listing(folder: string): Answer {
  const entries = readdirSync(folder, { withFileTypes: true });
  const pages = entries.filter(({ name }) => typeOf(name) === HTML);
  if (pages.length === 1) return { status: 303, headers: { Location: encodeURIComponent(pages[0].name) } };
  const items = [...pages, ...entries.filter((entry) => entry.isDirectory())].map(({ name }) => {
    const text = name.replace(/[<&]/g, (char) => `&#${char.charCodeAt(0)};`);
    return `<li><a href="${encodeURIComponent(name)}">${text}</a>`;
  });
  return { type: HTML, body: `<!doctype html><meta charset="utf-8"><title>redwarf</title><ul>${items.join('')}</ul>` };
}

function isModule(script: Buffer): boolean {
  try {
    new Script(script.toString());
    return false;
  } catch (error) {
    return /\b(import|export|await)\b/.test((error as Error).message);
  }
}

export function answerFromSite(root: string, url: URL, headers: IncomingHttpHeaders): Answer {
  const found = find(root, url.pathname);
  if (!found) return NOT_FOUND;
  if (found.isFolder) {
    if (!url.pathname.endsWith('/'))
      return { status: 303, headers: { Location: `${url.origin}${url.pathname}/${url.search}` } };
    const index = answerFromSite(root, new URL(`${url.origin}${url.pathname}index.html`), headers);
    return index === NOT_FOUND ? listing(found.path) : index;
  }
  const [type, body] = [typeOf(url.pathname), readFileSync(found.path)];
  // The page's own encoding is left as it is.
  const edited = (edit: (text: string) => string): Buffer => Buffer.from(edit(body.toString('latin1')), 'latin1');
  const mode = headers['sec-fetch-mode'];
  if (type === HTML && mode === 'navigate') return { type, body: edited(intoPage), isPage: true };
  // What a worker imports has another mode.
  if (mode === 'same-origin' && /^(shared)?worker$/.test(String(headers['sec-fetch-dest'])))
    return { type, body: edited((text) => intoWorker(text, isModule(body) ? 'module' : 'either', url.origin)) };
  return { type, body, module: isWasm(body) ? found.path : undefined };
}
