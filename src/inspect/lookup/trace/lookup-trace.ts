import { hex, InputError } from '../../../read/errors.js';
import { failIfStrict } from '../../options.js';
import { Locator, type LookupOptions } from '../locator.js';
import type { LookupResult, TraceLookup } from '../types.js';
import { attribute, type Verdict } from './attribute.js';
import { type ParsedFrame, parseFrames } from './formats.js';
import { Suspect } from './suspect.js';

/** One of several files that a trace runs through. Its options take the place of the call's. */
export interface TraceModule extends Omit<LookupOptions, 'kind'> {
  bytes: Uint8Array;
  /** Its path or URL. A browser's trace names a module by the last part. */
  file?: string;
}

function open({ bytes, file, ...options }: TraceModule): Locator {
  try {
    return new Locator(bytes, options);
  } catch (error) {
    if (file && error instanceof InputError && error.input === 'module') error.message = `${file}: ${error.message}`;
    throw error;
  }
}

function resultOf({ offset }: ParsedFrame, verdict: Verdict, files: Map<Locator, string | undefined>): LookupResult {
  const address = offset === undefined ? '' : hex(offset);
  if (typeof verdict === 'string') return { address, frames: [], note: verdict };
  const { suspect, body, assumed } = verdict;
  if (!body) return { address, frames: [], note: 'an imported function' };
  const { locator, module } = suspect;
  const file = files.size > 1 && files.get(locator);
  const answer =
    verdict.offset === undefined ? locator.inFunction(module, body) : locator.atCodeOffset(module, verdict.offset);
  return { address, ...(file && { file }), ...answer, ...(assumed && { assumed }) };
}

/**
 * Finds the source positions of the Wasm frames in an engine's, a browser's or a sanitizer's trace, through one module
 * or several. A frame gets none unless all that the trace says of its module fits just one of them.
 */
export function lookupTrace(
  bytes: Uint8Array | readonly TraceModule[],
  trace: string,
  options: Omit<LookupOptions, 'kind'> = {},
): TraceLookup {
  const modules: readonly TraceModule[] = 'byteLength' in bytes ? [{ bytes }] : bytes;
  const files = new Map(modules.map((module) => [open({ ...options, ...module }), module.file]));
  const suspects = [...files].flatMap(([locator, file]) =>
    locator.candidates.map((module) => new Suspect(locator, module, file?.replace(/^.*[/\\]/, ''))),
  );
  const lines: TraceLookup['lines'] = trace
    .replace(/\r?\n$/, '')
    .split(/\r?\n/)
    .map((text) => ({ text }));
  const frames = parseFrames(lines.map(({ text }) => text));
  const verdicts = attribute(frames, suspects);
  for (const frame of frames) lines[frame.line].result = resultOf(frame, verdicts.get(frame.line) as Verdict, files);
  const damage = [...files].flatMap(([locator, file]) =>
    locator.damage.map((detail) => (file && files.size > 1 ? `${file}: ${detail}` : detail)),
  );
  failIfStrict(damage, options);
  return { lines, damage };
}
