// The script that the bridge puts first in every page and worker. The build makes one classic script of it.
import { intoWorker } from '../inject.js';
import { listenForNotices, requestNow } from './client.js';
import { hookFunctionUses } from './guards.js';
import { hookWebAssembly } from './hooks.js';

const INSTALLED = Symbol.for('redwarf');

/** The bridge never sees the script of a worker that is made from a blob, as bundlers inline them. */
function hookBlobWorkers(): void {
  globalThis.Worker &&= new Proxy(Worker, {
    construct(original, [url, options], type) {
      const script = String(url).startsWith('blob:') && requestNow('GET', url).responseText;
      const kind = options?.type === 'module' ? 'module' : 'classic';
      const blob = script && new Blob([intoWorker(script, kind, origin)], { type: 'text/javascript' });
      return Reflect.construct(original, [blob ? URL.createObjectURL(blob) : url, options], type);
    },
  });
}

globalThis.document?.currentScript?.remove();
if (!(INSTALLED in globalThis)) {
  Object.defineProperty(globalThis, INSTALLED, { value: true });
  listenForNotices();
  hookWebAssembly();
  hookFunctionUses();
  hookBlobWorkers();
}
