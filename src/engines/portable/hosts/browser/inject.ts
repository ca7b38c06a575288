// Puts our script before the application's, on a line that is there already, so that no line number changes.
import { ROUTE } from './routes.js';

/** As bytes, or decoded. */
const BYTE_ORDER_MARK = /(?:\xef\xbb\xbf|\ufeff)?/.source;
/** Anything before the doctype would put the page in quirks mode. */
const PAGE_START = new RegExp(`^${BYTE_ORDER_MARK}(?:(?:\\s|<!--.*?-->|<\\?xml[^>]*>)*<!doctype[^>]*>)?`, 'is');
/** Anything before a directive would disable it. */
const SCRIPT_START = new RegExp(
  `^${BYTE_ORDER_MARK}(?:#!.*\\n)?(?:(?:\\s|//.*\\n|/\\*(?:(?!\\*/)[^])*\\*/)*(['"])use strict\\1)?`,
);

export const intoPage = (html: string): string => html.replace(PAGE_START, `$&<script src="${ROUTE.script}"></script>`);

const PRELUDES = {
  /** Its imports run before its own code. */
  module: (url: string) => `import "${url}"`,
  classic: (url: string) => `importScripts("${url}")`,
  /** A request does not say which it is for. */
  either: (url: string) =>
    `(request => { request.open("GET", "${url}", false); request.send(); (0, eval)(request.response) })(new XMLHttpRequest)`,
};

export const intoWorker = (script: string, kind: keyof typeof PRELUDES, origin: string): string =>
  script.replace(SCRIPT_START, `$&;${PRELUDES[kind](origin + ROUTE.script)};`);
