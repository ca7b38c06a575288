import { setImmediate } from 'node:timers/promises';
import { type AgentMachine, evaluate } from './agent-expression.js';
import { ACT_OUT, OK, type Stub } from './packets.js';

/** The GDB script's list of the addresses at which GDB's bytecode means the same as the condition. */
const VOUCHED = 'qredwarf.Conditions:';
const BREAKPOINT = /^([zZ])([01]),([\da-f]+),([\da-f]+)(.*)$/;
/** With a signal, GDB may have a breakpoint of its own for the handler's return. */
const CONTINUE = /^vCont(;c[^;]*)+$/;
const PLAIN_STEP = /^T05[\da-f]+:/;
/** Hits can follow each other without a wait, and Ctrl-C needs a turn of the event loop. */
const HITS_IN_A_ROW = 200;

interface Conditional {
  /** The packets' common part, after `Z` or `z`. */
  point: string;
  /** One for each breakpoint at the address. */
  conditions: Buffer[];
}

function littleEndian(hex?: string): bigint | undefined {
  if (!hex || hex.length % 2 || hex.length > 16) return undefined;
  return Buffer.from(hex.padEnd(16, '0'), 'hex').readBigUInt64LE();
}

/**
 * Runs on from a breakpoint whose conditions are all false, in front of any stub. GDB evaluates those of each hit that it
 * hears of, so a failure here costs only time.
 */
export class Conditions implements Stub {
  private readonly byAddress = new Map<bigint, Conditional>();
  private vouched = new Set<bigint>();

  constructor(
    private readonly host: Stub,
    private readonly pcRegister: number,
  ) {}

  interrupt(): void {
    this.host.interrupt();
  }

  close(): void {
    this.host.close();
  }

  request(packet: string): string | Promise<string> {
    if (packet.startsWith(VOUCHED)) {
      this.vouched = new Set(packet.slice(VOUCHED.length).match(/\d+/g)?.map(BigInt));
      return OK;
    }
    if (this.vouched.size > 0 && CONTINUE.test(packet)) return this.continue(packet);
    const [, verb, type, digits, size, rest] = BREAKPOINT.exec(packet) ?? [];
    if (!verb) return this.host.request(packet);
    const [address, point] = [BigInt(`0x${digits}`), `${type},${digits},${size}`];
    const conditions = [...rest.matchAll(/X[\da-f]+,([\da-f]+)/g)].map(([, code]) => Buffer.from(code, 'hex'));
    // GDB inserts a breakpoint again when its conditions change.
    if (conditions.length > 0 && type === '0') this.byAddress.set(address, { point, conditions });
    else this.byAddress.delete(address);
    return this.host.request(verb + point);
  }

  private async continue(packet: string): Promise<string> {
    let stop = await this.host.request(packet);
    for (let hits = 1; stop.startsWith('T05swbreak:'); hits++) {
      const fields = new Map(stop.split(';').map((field) => field.split(':') as [string, string]));
      const pc = littleEndian(fields.get(this.pcRegister.toString(16))) ?? 0n;
      const conditional = this.vouched.has(pc) && this.byAddress.get(pc);
      if (!conditional || !(await this.areFalse(conditional.conditions, fields))) break;
      if ((await this.host.request(ACT_OUT + fields.get('thread'))) !== OK) {
        await this.host.request(`z${conditional.point}`);
        stop = await this.host.request(`vCont;s:${fields.get('thread')}`);
        await this.host.request(`Z${conditional.point}`);
        if (!PLAIN_STEP.test(stop)) break;
      }
      if (hits % HITS_IN_A_ROW === 0) await setImmediate();
      stop = await this.host.request(packet);
    }
    return stop;
  }

  private async areFalse(conditions: Buffer[], stopFields: Map<string, string>): Promise<boolean> {
    const machine: AgentMachine = {
      register: async (number) => {
        const name = number.toString(16);
        return littleEndian(stopFields.get(name) ?? (await this.host.request(`p${name}`)));
      },
      load: async (address, size) => {
        const hex = await this.host.request(`m${address.toString(16)},${size}`);
        return hex.length === 2 * size ? littleEndian(hex) : undefined;
      },
    };
    for (const code of conditions) if ((await evaluate(code, machine)) !== 0n) return false;
    return true;
  }
}
