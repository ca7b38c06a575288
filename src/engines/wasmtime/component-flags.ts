// What `wasmtime run` needs in order to link a component.
import { InputError } from '../../read/errors.js';
import { readSections } from '../../read/wasm/sections.js';

const IMPORT_SECTION = 10;
const EXPORT_SECTION = 11;

/** Wasmtime links these packages only when asked. */
const OPTIONAL_PACKAGES = ['http', 'config', 'keyvalue', 'tls'];

/** Interface names are plain text in these sections, among indices. */
function sectionText(component: Uint8Array, wanted: number): string {
  const sections = readSections(component).filter(({ id }) => id === wanted);
  return Buffer.concat(sections.map(({ start, end }) => component.subarray(start, end))).toString('latin1');
}

/** Throws for a component that is no command. */
export function componentFlags(component: Uint8Array): string[] {
  if (!sectionText(component, EXPORT_SECTION).includes('wasi:cli/run@')) {
    throw new InputError(
      'the component does not export wasi:cli/run, so only its own host can run it: see "Your own host" in wasmtime.md',
    );
  }
  const imports = sectionText(component, IMPORT_SECTION);
  return OPTIONAL_PACKAGES.filter((name) => imports.includes(`wasi:${name}/`)).flatMap((name) => ['-S', name]);
}
