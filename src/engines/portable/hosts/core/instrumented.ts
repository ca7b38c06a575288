// The dump of an instrumented module holds the imaginary machine: its registers in globals, and its stack in the store.
import { ByteWriter } from '../../../../../writer/bytes.js';
import { InputError } from '../../../../read/errors.js';
import { type DumpedInstance, readDumpedMemory } from '../../../../read/wasm/core-dump.js';
import type { WasmModule } from '../../../../read/wasm/module.js';
import type { Layout } from '../../../shared/machine/machine.js';
import { PAGE, STATE, STORE_PAGES, stackStart } from '../../../shared/machine/store.js';
import type { Remains } from './dead-link.js';

const STATE_NAMES = Object.keys(STATE);

/** Gives nothing unless the instance is of this module, instrumented. */
export function instrumentedRemains(module: WasmModule, layout: Layout, instance: DumpedInstance): Remains | undefined {
  const { globals, memories } = instance;
  const added = globals.slice(module.globals.length);
  if (added[STATE_NAMES.length + layout.registerCount] !== BigInt(layout.id)) return undefined;
  const state = (name: keyof typeof STATE): number => Number(added[STATE_NAMES.indexOf(name)]);

  const isAtTail = memories.length === module.memories.length;
  const holder = isAtTail ? memories[0] : memories.at(-1);
  const [start, top] = [stackStart(layout.globals.length), state('top')];
  if (!holder || !(top >= start && top <= STORE_PAGES * PAGE))
    throw new InputError("core dump: redwarf's stack is damaged");
  const stack = new Uint8Array(top - start);
  readDumpedMemory(holder, state('base') + start, stack);
  const records = new ByteWriter().bytes(stack).u32(state('pc')).u32(state('frame'));
  for (const register of added.slice(STATE_NAMES.length).slice(0, layout.registerCount)) records.u64(register ?? 0);

  const memory = (module.memories.length > 0 && memories[0]) || { size: 0, segments: [] };
  return { memory: isAtTail ? { ...memory, size: state('base') } : memory, globals, records: records.view() };
}
