// The stub: the routines that decide on a stop, show the machine's state in the store, and carry out the server's wishes.
import { SECTION } from '../../../read/wasm/sections.js';
import { FROM_BITS, OPCODES, TO_BITS } from '../../../wasm/assemble.js';
import type { Layout } from '../../shared/machine/machine.js';
import {
  ARGUMENTS,
  BREAKPOINTS,
  CONTROL,
  COUNT_BITS,
  EVENT,
  GLOBALS,
  MODE,
  MOST_FUEL,
  OVERFLOW,
  PAGE,
  recordSize,
  STATUS,
  STORE_PAGES,
  TRAP_KINDS,
  WATCHES,
  WORD,
} from '../../shared/machine/store.js';
import type { Additions } from './additions.js';
import type { Channel } from './channel.js';
import { ARM, type Frames, SET_FLOOR, SET_GATE } from './frames.js';
import type { Store } from './stores.js';

const FUNCREF = 0x70;
const ELEMENTS_OF_TABLE = 2;

export class Stub {
  constructor(
    private readonly added: Additions,
    private readonly store: Store,
    private readonly frames: Frames,
    private readonly layout: Layout,
  ) {}

  define(channel: Channel): void {
    const { added } = this;
    added.func('channel', '->', '', channel.define(added, this.store));
    const isWanted = channel.isWanted ?? 'i32.const 1';
    this.defineMarkers(isWanted);
    this.defineWatching();
    this.defineStop(channel.protectedCall ?? 'call $callFunction i32.const -1');
    this.defineCalls();
    // A step cannot go further here, so the server has to hear of it.
    const isStepping = `global.get $mode i32.const ${MODE.steps} i32.and`;
    added.func('poll', '->', '', `${isWanted} ${isStepping} i32.or if i32.const ${EVENT.waiting} call $stop end`);
    added.func('trap', '$kind:i32 ->', '', 'local.get $kind i64.const -1 call $trapAt');
    added.func(
      'trapAt',
      '$kind:i32 $address:i64 ->',
      '',
      `call $prepare
       ${this.write('i32', STATUS.trap, 'local.get $kind')} ${this.write('i64', STATUS.address, 'local.get $address')}
       i32.const ${EVENT.trap} call $stop`,
    );
  }

  private read(type: 'i32' | 'i64', offset: number): string {
    return `i32.const ${offset} ${this.store.address} ${this.store.access(`${type}.load`)}`;
  }

  private write(type: 'i32' | 'i64', offset: number, value: string): string {
    return `i32.const ${offset} ${this.store.address} ${value} ${this.store.access(`${type}.store`)}`;
  }

  private defineMarkers(isWanted: string): void {
    const { added, store } = this;
    const number = `global.get $frame i32.const ${COUNT_BITS} i32.shr_u`;
    added.func('mark', '$pc:i32 ->', '', 'local.get $pc global.set $pc call $check');
    added.func(
      'check',
      '->',
      '',
      `block
         global.get $fuel i32.const 0 i32.lt_s if
           ${isWanted} br_if 1
           ${this.read('i32', CONTROL.fuel)} global.set $fuel ${ARM}
         end
         ${number} i32.const ${BREAKPOINTS.stride} i32.mul global.get $pc i32.add
         i32.const ${BREAKPOINTS.size - 1} i32.and ${store.address} ${store.access('i32.load8_u', BREAKPOINTS.start)} br_if 0
         global.get $mode i32.const ${MODE.steps} i32.and if
           ${number} ${this.read('i32', CONTROL.stepFunction)} i32.ne br_if 1
           global.get $pc ${this.read('i32', CONTROL.stepFrom)} i32.lt_u br_if 1
           global.get $pc ${this.read('i32', CONTROL.stepTo)} i32.ge_u br_if 1
         end
         global.get $mode i32.const ${MODE.watches} i32.and if call $hasChanged br_if 1 end
         return
       end
       i32.const ${EVENT.marker} call $stop`,
    );
  }

  private defineWatching(): void {
    const { added, store } = this;
    const [memory] = added.module.memories;
    const field = (position: number): string =>
      `local.get $at ${store.address} ${store.access('i64.load', WATCHES.start + WORD * position)}`;
    const loop = `${this.read('i32', CONTROL.watchCount)} i32.const ${WATCHES.size} i32.mul local.set $at
      loop local.get $at if
        local.get $at i32.const ${WATCHES.size} i32.sub local.set $at
        ${field(0)} ${memory?.is64 ? '' : 'i32.wrap_i64'} i64.load ${field(1)} i64.and ${field(2)} i64.eq br_if 1
        i32.const 1 return
      end end`;
    added.func('hasChanged', '-> i32', '$at:i32', `${memory ? loop : ''} i32.const 0`);
  }

  /** Text that copies the program's globals to the store, and text that copies them back. */
  private globalCopies(): [string, string] {
    const copies = this.layout.globals.map((index, position) => {
      const { type, mutable } = this.added.module.globals[index];
      const at = GLOBALS.start + GLOBALS.size * position;
      const halves = [0, 1].map((lane) =>
        this.write('i64', at + WORD * lane, `global.get ${index} i64x2.extract_lane ${lane}`),
      );
      const joined = `i64x2.splat ${this.read('i64', at + WORD)} i64x2.replace_lane 1`;
      return [
        type === 'v128' ? halves.join(' ') : this.write('i64', at, `global.get ${index} ${TO_BITS[type]}`),
        mutable ? `${this.read('i64', at)} ${FROM_BITS[type] ?? joined} global.set ${index}` : '',
      ];
    });
    return [0, 1].map((side) => copies.map((pair) => pair[side]).join('\n')) as [string, string];
  }

  private defineStop(protectedCall: string): void {
    const { added, store, frames, layout } = this;
    const [copyOut, copyIn] = this.globalCopies();
    // Above the limit there is room for one record, and for that of a stop.
    const reserve = recordSize(layout.registerCount);
    const limit = STORE_PAGES * PAGE - 2 * reserve;
    added.func(
      'prepare',
      '->',
      '',
      `global.get $limit br_if 0
       ${store.prepare} i32.const ${limit} global.set $limit ${SET_GATE} ${SET_FLOOR}
       ${this.write('i32', CONTROL.fuel, `i32.const ${MOST_FUEL}`)}`,
    );
    added.func(
      'makeRoom',
      '->',
      '',
      `global.get $limit if i32.const ${TRAP_KINDS.indexOf(OVERFLOW)} call $trap unreachable end call $prepare`,
    );
    added.func(
      'stop',
      '$event:i32 ->',
      '',
      `call $prepare
       i32.const -1 global.set $limit i32.const 0 call ${frames.enter(layout.registerCount)} i32.const ${limit} global.set $limit
       loop
         ${copyOut}
         ${this.write('i32', STATUS.id, `i32.const ${layout.id}`)}
         ${this.write('i32', STATUS.event, 'local.get $event')}
         ${this.write('i32', STATUS.top, 'global.get $top')}
         ${this.write('i64', STATUS.memoryPages, store.programPages)}
         ${this.write('i64', STATUS.result, 'global.get $result')}
         ${this.write('i64', STATUS.result + WORD, 'global.get $resultHigh')}
         ${this.write('i32', STATUS.returner, 'global.get $returner')}
         ${this.write('i64', CONTROL.mask, 'i64.const 0')}
         ${this.write('i32', CONTROL.fuel, `i32.const ${MOST_FUEL}`)}
         ${this.write('i32', CONTROL.mode, 'i32.const 0')}
         ${this.write('i32', CONTROL.callee, 'i32.const 0')}
         call $channel
         ${copyIn}
         ${this.read('i64', CONTROL.mask)} global.set $mask
         ${this.read('i32', CONTROL.fuel)} global.set $fuel
         ${this.read('i32', CONTROL.mode)} global.set $mode
         ${SET_GATE} ${SET_FLOOR}
         ${this.read('i32', CONTROL.callee)} if
           ${protectedCall} local.set $event
           ${this.write('i32', STATUS.trap, 'local.get $event')} ${this.write('i64', STATUS.address, 'i64.const -1')}
           i32.const ${EVENT.returned} i32.const ${EVENT.failed} local.get $event i32.const 0 i32.lt_s select local.set $event
           br 1
         end
       end
       call ${frames.leave(layout.registerCount)}`,
    );
  }

  /** A table of our own has every function at its number. The callee leaves its result in `$result` by itself. */
  private defineCalls(): void {
    const { added } = this;
    const { module } = added;
    const table = module.tables.length;
    const size = module.bodies.length + 1;
    added.section(SECTION.table).add().u8(FUNCREF).u8(1).uleb(size).uleb(size);
    const elements = added.section(SECTION.element).add().u8(ELEMENTS_OF_TABLE).uleb(table);
    elements.u8(OPCODES['i32.const']).u8(1).u8(OPCODES.end).u8(0).uleb(module.bodies.length);
    for (const { index } of module.bodies) elements.uleb(added.renumbered(index));

    const argument = added.func(
      'argument',
      '$position:i32 -> i64',
      '',
      `local.get $position i32.const ${WORD} i32.mul ${this.store.address} ${this.store.access('i64.load', ARGUMENTS.start)}`,
    );
    const calls = [...new Set(module.bodies.map(({ index }) => module.functionTypes[index]))].flatMap((type) => {
      const { params } = module.functionTypeAt(type);
      if (params.some((param) => FROM_BITS[param] === undefined)) return [];
      return `local.get $type i32.const ${type} i32.eq if
        ${params.map((param, position) => `i32.const ${position} call ${argument} ${FROM_BITS[param]}`).join(' ')}
        local.get $callee call_indirect ${type} ${table} return
      end`;
    });
    const start = `${this.read('i32', CONTROL.calleeType)} local.set $type ${this.read('i32', CONTROL.callee)} local.set $callee`;
    added.func('callFunction', '->', '$type:i32 $callee:i32', [start, ...calls].join('\n'));
  }
}
