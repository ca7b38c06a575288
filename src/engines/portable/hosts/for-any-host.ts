// `redwarf instrument`.
import { describeModule } from '../../../../transform/describe.js';
import type { TransformOptions } from '../../../../transform/options.js';
import { InputError } from '../../../read/errors.js';
import { selectModule } from '../../../read/wasm/component.js';
import type { WasmModule } from '../../../read/wasm/module.js';
import { isComponent } from '../../../read/wasm/sections.js';
import { debugHint } from '../../shared/debug-hint.js';
import { WASI } from '../../shared/imports.js';
import { type InstrumentOptions, instrument } from '../instrument.js';
import { noChannel } from '../rewrite/channel.js';
import { socketChannel } from '../rewrite/stream-channel.js';
import { wasiChannel } from '../rewrite/wasi-channel.js';

const CHANNELS = {
  wasi: (module) => ({ store: 'tail', channel: wasiChannel(module) }),
  socket: () => ({ store: 'tail', channel: socketChannel }),
  none: () => ({ store: 'memory', channel: noChannel }),
} satisfies Record<string, (module: WasmModule) => InstrumentOptions>;

export type ChannelName = keyof typeof CHANNELS;

/** Emscripten's glue has only those parts of WASI that the module imported, and grows the memory itself. */
function hasWholeWasi({ imports, exports }: WasmModule): boolean {
  const isEmscripten = [...imports, ...exports].some(({ name }) => name.includes('emscripten'));
  return !isEmscripten && imports.some(({ module }) => module === WASI);
}

export function instrumentForAnyHost(bytes: Uint8Array, options: TransformOptions, channel?: ChannelName): Uint8Array {
  if (isComponent(bytes) && options.module === undefined)
    throw new InputError('a component cannot be instrumented: choose one of its core modules with --module');
  const module = selectModule(bytes, options.module);
  const debugInfo = describeModule(module, options);
  if (debugInfo.units.length === 0) throw new InputError(debugHint(module, 'it'));
  if (!channel && !hasWholeWasi(module)) {
    throw new InputError('its host may have no WASI: choose --channel wasi, socket, or none for core dumps alone');
  }
  return instrument(module, debugInfo, CHANNELS[channel ?? 'wasi'](module)).bytes;
}
