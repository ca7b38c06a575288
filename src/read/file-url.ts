/** Escapes that are not UTF-8 stay as they are: many tools write a plain path where a URL belongs. */
function decodeEscapes(run: string): string {
  try {
    return decodeURIComponent(run);
  } catch {
    return run;
  }
}

/** The path of a local `file:` URL (RFC 8089) or of a relative one. Another URL keeps its scheme and host. */
export function pathOfUrl(url: string): string {
  const local = url.replace(/^file:(\/\/(localhost)?(?=\/)|\/\/(?=\w:)|(?=\/[^/]))(\/(?=\w:))?/i, '');
  return local.replace(/(%[\da-f]{2})+/gi, decodeEscapes);
}
