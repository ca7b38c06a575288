// The stub's other half for a host that offers only a stream of bytes. The store has to be at the tail of linear
// memory, where the host can reach it.
import { SCRATCH, STATUS_SIZE } from '../../shared/machine/store.js';
import { REQUEST, REQUEST_SIZE } from '../../shared/machine/wire.js';
import { IMPORT_MODULE } from '../names.js';
import type { Additions } from './additions.js';
import type { Channel } from './channel.js';
import type { Store } from './stores.js';

/** In place of a request, on a stream that has no end of its own. */
export const FAREWELL = 0xff;

const IS_CONNECTED = 'global.get $isAlone i32.eqz';

/** Text that gives the address of a byte of the channel's scratch space. A request lies at its start. */
export const scratch = (store: Store, offset: number): string => `i32.const ${SCRATCH + offset} ${store.address}`;

/**
 * A channel over the functions `$send` and `$receive`. Each takes an address and a length, and gives how many bytes it
 * has moved: at least one, or else there is no debugger.
 */
export function streamChannel(
  stream: Pick<Channel, 'imports' | 'wraps'> & Partial<Pick<Channel, 'define' | 'isWanted'>>,
): Channel {
  return {
    foreseesTraps: true,
    isWanted: IS_CONNECTED,
    ...stream,
    define(added, store) {
      added.global('isAlone', 'i32');
      for (const direction of ['send', 'receive']) defineWhole(added, direction);
      const opening = stream.define?.(added, store) ?? '';
      const request = (load: string, offset: number): string => `${scratch(store, offset)} ${load}`;
      const is = (op: number): string => `${request('i32.load8_u', 0)} i32.const ${op} i32.eq`;
      // The store is space 1, and linear memory 0.
      const range = `${request('i32.load', 8)} i32.const 0 ${store.address} ${request('i32.load8_u', 1)} i32.mul i32.add
        ${request('i32.load', 4)}`;
      return `${opening}
        i32.const 0 ${store.address} i32.const ${STATUS_SIZE} call $sendAll
        loop
          ${scratch(store, 0)} i32.const ${REQUEST_SIZE} call $receiveAll
          ${is(FAREWELL)} if i32.const 1 global.set $isAlone end
          global.get $isAlone ${is(REQUEST.resume)} i32.or if return end
          ${is(REQUEST.read)} if ${range} call $sendAll end
          ${is(REQUEST.write)} if ${range} call $receiveAll end
          br 0
        end`;
    },
  };
}

function defineWhole(added: Additions, direction: string): void {
  added.func(
    `${direction}All`,
    '$at:i32 $left:i32 ->',
    '$count:i32',
    `loop
       global.get $isAlone local.get $left i32.eqz i32.or if return end
       local.get $at local.get $left call $${direction} local.tee $count i32.const 0 i32.le_s global.set $isAlone
       local.get $at local.get $count i32.add local.set $at
       local.get $left local.get $count i32.sub local.set $left
       br 0
     end`,
  );
}

/** The host supplies the two functions. */
export const socketChannel: Channel = streamChannel({
  imports: ['send', 'receive'].map((name) => ({ module: IMPORT_MODULE, name, type: 'i32 i32 -> i32' })),
});
