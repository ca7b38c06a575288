// A stream through WASI alone: two plain files that grow, in a folder that the host lets the module open. Wasmer and
// Wasmtime cannot read a FIFO, and preview 1 cannot connect a socket.
import type { WasmModule } from '../../../read/wasm/module.js';
import { WASI } from '../../shared/imports.js';
import { REQUEST_SIZE } from '../../shared/machine/wire.js';
import type { Additions } from './additions.js';
import type { Channel } from './channel.js';
import type { Store } from './stores.js';
import { FAREWELL, scratch, streamChannel } from './stream-channel.js';
import { defineWaits, WAITING_CALLS } from './wasi-waits.js';

/** What the module knows the folder as. Wasmer shows each mount in its root, where it has a `.private` already. */
export const GUEST_FOLDER = '/.private/redwarf';
/** A folder in that one, which is there as long as a debugger is. */
export const SESSION_FOLDER = 'session';
/** Each instance takes the first free name of four letters, and makes a file with each of these endings, in order. */
export const ENDING = { toGuest: '.inp', fromGuest: '.out' } as const;

const TYPES: Record<string, string> = {
  fd_close: 'i32 -> i32',
  fd_fdstat_get: 'i32 i32 -> i32',
  fd_prestat_get: 'i32 i32 -> i32',
  fd_prestat_dir_name: 'i32 i32 i32 -> i32',
  fd_read: 'i32 i32 i32 i32 -> i32',
  fd_write: 'i32 i32 i32 i32 -> i32',
  path_open: 'i32 i32 i32 i32 i32 i64 i64 i32 i32 -> i32',
  poll_oneoff: 'i32 i32 i32 i32 -> i32',
};
const ERRNO = { badf: 8, exist: 20 };
const OPEN = { create: 1, exclusive: 4 };
const RIGHT = { read: 2n, write: 64n };
const FIRST_PREOPEN = 3;

/** Offsets in the scratch space. */
const AT = { vector: 16, result: 24, path: 32 };
const PATH = `${GUEST_FOLDER.slice(1)}/${SESSION_FOLDER}/aaaa${ENDING.toGuest}`;
const NAME_AT = AT.path + PATH.indexOf('aaaa');
/** Our descriptors lie above this many free ones. macOS lets a process have 256. */
const FREE_DESCRIPTORS = 200;
/** In nanoseconds. An answer mostly comes at once, or else when the user has typed. */
const NAP = { first: 50_000, longest: 20_000_000 };

const utf8 = new TextEncoder();
/** Text that gives the `i64` with these characters. */
const word = (text: string): string =>
  `i64.const ${new DataView(utf8.encode(text.padEnd(8, '\0')).buffer).getBigUint64(0, true)}`;

function putText(store: Store, offset: number, text: string): string {
  const words = text.match(/.{1,8}/g) ?? [];
  return words.map((part, position) => `${scratch(store, offset + 8 * position)} ${word(part)} i64.store`).join('\n');
}

function defineStream(added: Additions, store: Store): void {
  const at = (offset: number): string => scratch(store, offset);
  const transfer = (call: string, file: string): string =>
    `${at(AT.vector)} local.get $at i32.store ${at(AT.vector)} local.get $length i32.store offset=4
     global.get $${file} ${at(AT.vector)} i32.const 1 ${at(AT.result)} call $${call} if i32.const 0 return end`;
  const count = `${at(AT.result)} i32.load`;
  added.func('send', '$at:i32 $length:i32 -> i32', '', `${transfer('fd_write', 'output')} ${count}`);
  added.func(
    'receive',
    '$at:i32 $length:i32 -> i32',
    '$nap:i64',
    `i64.const ${NAP.first} local.set $nap
     loop
       ${transfer('fd_read', 'input')}
       ${count} i32.eqz if
         local.get $nap i32.const 1 call $nap drop
         local.get $nap i64.const ${NAP.longest} i64.lt_u if
           local.get $nap i64.const 2 i64.shr_u local.get $nap i64.add local.set $nap
         end
         br 1
       end
     end
     ${count}`,
  );
  // While the program runs, only a summons or a farewell can come.
  added.func(
    'hasNews',
    '-> i32',
    '$at:i32 $length:i32',
    `global.get $isAlone if i32.const 0 return end
     global.get $output i32.const 0 i32.lt_s if i32.const 1 return end
     ${at(0)} local.set $at i32.const 1 local.set $length ${transfer('fd_read', 'input')}
     ${count} i32.eqz if i32.const 0 return end
     ${at(1)} i32.const ${REQUEST_SIZE - 1} call $receiveAll
     ${at(0)} i32.load8_u i32.const ${FAREWELL} i32.eq global.set $isAlone
     i32.const 1`,
  );
}

/** `$open` gives a descriptor or an error's negative number. The path counts from our preopen, or else from the first. */
function defineOpening(added: Additions, store: Store): void {
  const at = (offset: number): string => scratch(store, offset);
  const skipped = `i32.const ${GUEST_FOLDER.length} i32.const 0 global.get $folder select`;
  added.func(
    'open',
    '$flags:i32 $rights:i64 -> i32',
    '$error:i32',
    `global.get $folder i32.const ${FIRST_PREOPEN} global.get $folder select i32.const 0
     ${at(AT.path)} ${skipped} i32.add i32.const ${PATH.length} ${skipped} i32.sub
     local.get $flags local.get $rights i64.const 0 i32.const 0 ${at(AT.result)} call $path_open
     local.tee $error if i32.const 0 local.get $error i32.sub return end
     ${at(AT.result)} i32.load`,
  );
  // The program's files get the numbers that they would without us. Only some engines can renumber to a free one.
  added.func(
    'raise',
    '$low:i32 $rights:i64 $steps:i32 -> i32',
    '$high:i32',
    `local.get $steps if
       i32.const 0 local.get $rights call $open local.tee $high i32.const 0 i32.ge_s if
         local.get $high local.get $rights local.get $steps i32.const 1 i32.sub call $raise
         local.get $low call $fd_close drop
         return
       end
     end
     local.get $low`,
  );
}

function defineConnecting(added: Additions, store: Store): void {
  const at = (offset: number): string => scratch(store, offset);
  added.func(
    'findFolder',
    '-> i32',
    '$fd:i32',
    `i32.const ${FIRST_PREOPEN} local.set $fd
     loop
       local.get $fd ${at(AT.result)} call $fd_prestat_get if i32.const 0 return end
       ${at(AT.result)} i32.load offset=4 i32.const ${GUEST_FOLDER.length} i32.eq if
         local.get $fd ${at(AT.path)} i32.const ${GUEST_FOLDER.length} call $fd_prestat_dir_name drop
         ${at(AT.path + GUEST_FOLDER.length - 8)} i64.load ${word(GUEST_FOLDER.slice(-8))} i64.eq if local.get $fd return end
       end
       local.get $fd i32.const 1 i32.add local.set $fd
       br 0
     end
     unreachable`,
  );
  const letters = [0, 1, 2, 3].map(
    (digit) => `${at(NAME_AT + digit)} local.get $number i32.const ${12 - 4 * digit} i32.shr_u i32.const 15 i32.and
      i32.const ${'a'.charCodeAt(0)} i32.add i32.store8`,
  );
  const raised = (rights: bigint): string => `i64.const ${rights} i32.const ${FREE_DESCRIPTORS} call $raise`;
  added.func(
    'connect',
    '->',
    '$number:i32 $fd:i32',
    `call $findFolder global.set $folder
     ${putText(store, AT.path, PATH)}
     loop
       ${letters.join('\n')}
       local.get $number i32.const 1 i32.add local.set $number
       ;; Wasmer creates no file for reading alone.
       i32.const ${OPEN.create | OPEN.exclusive} i64.const ${RIGHT.read | RIGHT.write} call $open local.tee $fd
       i32.const ${-ERRNO.exist} i32.eq local.get $number i32.const ${16 ** 4} i32.lt_u i32.and br_if 0
     end
     local.get $fd i32.const 0 i32.lt_s global.set $isAlone
     global.get $isAlone i32.eqz if
       local.get $fd ${raised(RIGHT.read)} global.set $input
       ${putText(store, NAME_AT + 4, ENDING.fromGuest)}
       i32.const ${OPEN.create} i64.const ${RIGHT.write} call $open ${raised(RIGHT.write)} global.set $output
     end
     ;; This is before the program looks for its preopens.
     global.get $folder if global.get $folder call $fd_close drop end`,
  );
}

export function wasiChannel(module: WasmModule): Channel {
  const types = { ...TYPES };
  const wrapped = module.imports.filter(
    ({ module: from, name, kind }) => kind === 'function' && from === WASI && /^(fd_\w+|poll_oneoff)$/.test(name),
  );
  for (const { name, index } of wrapped) types[name] = `${module.signature(index).params.join(' ')} -> i32`;
  return streamChannel({
    imports: Object.entries(types).map(([name, type]) => ({ module: WASI, name, type })),
    wraps: Object.fromEntries(wrapped.map(({ name }) => [name, `wrapped.${name}`])),
    isWanted: 'call $hasNews',
    define(added, store) {
      added.global('folder', 'i32');
      for (const file of ['input', 'output']) added.global(file, 'i32', -1);
      defineStream(added, store);
      defineOpening(added, store);
      defineConnecting(added, store);
      defineWaits(added, store);
      // To the program our files are not open, even if it closes every descriptor.
      const isOurs = 'local.get 0 global.get $input i32.eq local.get 0 global.get $output i32.eq i32.or';
      for (const { name, index } of wrapped) {
        const refusal = name.startsWith('fd_') ? `${isOurs} if i32.const ${ERRNO.badf} return end` : '';
        const passed = module.signature(index).params.map((_, position) => `local.get ${position}`);
        added.func(
          `wrapped.${name}`,
          types[name],
          '',
          `${refusal} ${passed.join(' ')} call $${WAITING_CALLS.get(name) ?? name}`,
        );
      }
      return 'global.get $isAlone i32.eqz global.get $output i32.const 0 i32.lt_s i32.and if call $connect end';
    },
  });
}
