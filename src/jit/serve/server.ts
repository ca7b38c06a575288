// The requests of docs/serve.md.
import { mergeReports, type Report } from '../../../transform/report.js';
import type { MapFunction, MapStub, OffsetMap } from '../../map/types.js';
import { InputError } from '../../read/errors.js';
import { parseJson } from '../../read/json.js';
import { printable } from '../../read/printable.js';
import { JitSession, type JitSessionOptions } from '../session/session.js';
import { Client, type Greeting } from './client.js';
import { encode, type Message, readMessages } from './messages.js';

export const PROTOCOL_VERSION = 1;

export interface ServerSettings {
  /** For a module, by the path of its file, if the client gave one. */
  optionsFor(path: string | undefined): JitSessionOptions;
  /** The reply waits until this returns. */
  onGreeting(greeting: Greeting): void;
}

const PART_COUNTS = new Map(
  Object.entries({ hello: [0, 1], open: [2, 3], add: [1], replace: [1], remove: [1], close: [0] }),
);
const GREETING_KEYS = ['pid', 'notify', 'descriptor', 'spareAddress', 'spareSize'] as const;
const WHOLE_NUMBER = /^(\d+|0x[\da-f]+)$/i;

const refusal = (message: string): InputError => new InputError(message, 'map');

function parseObject(part: Buffer): Record<string, unknown> {
  const value = parseJson(part, 'map');
  if (typeof value !== 'object' || !value || Array.isArray(value)) throw refusal('expected a JSON object');
  return value as Record<string, unknown>;
}

function wholeNumber(value: unknown, place: string): number {
  const isWhole = ['number', 'string'].includes(typeof value) && WHOLE_NUMBER.test(String(value));
  if (!isWhole || !Number.isSafeInteger(Number(value)))
    throw refusal(`${place}: expected a whole number, or a string such as "0x7f00"`);
  return Number(value);
}

/** Other keys are for later versions. */
function parseGreeting(part: Buffer | undefined): Greeting {
  const given = part ? parseObject(part) : {};
  return Object.fromEntries(
    GREETING_KEYS.flatMap((key) => (key in given ? [[key, wholeNumber(given[key], key)]] : [])),
  );
}

/** The session checks the entries. */
function parseCode(part: Buffer): [MapFunction[], MapStub[]] {
  const { functions = [], stubs = [], ...others } = parseObject(part);
  const unknown = Object.keys(others).find((key) => !key.startsWith('x-'));
  if (unknown) throw refusal(`unknown key "${unknown}": expected "functions" or "stubs"`);
  return [functions as MapFunction[], stubs as MapStub[]];
}

function parseAddresses(part: Buffer): number[] {
  const list = parseJson(part, 'map');
  if (!Array.isArray(list)) throw refusal('expected a JSON list of addresses');
  return list.map((address, index) => wholeNumber(address, `[${index}]`));
}

class Server {
  private readonly sessions = new Map<number, JitSession>();
  private client: Client | undefined;
  private reply: Uint8Array[] = [];

  constructor(private readonly settings: ServerSettings) {}

  answer(request: Message | string): Buffer {
    const number = typeof request === 'string' ? 0 : request.number;
    try {
      if (typeof request === 'string') throw refusal(`expected "VERB NUMBER SIZE...", not "${request}"`);
      const result = this.perform(request);
      this.send('ok', number, result && JSON.stringify(result));
    } catch (error) {
      const text = error instanceof InputError ? error.message : `internal error: ${error}`;
      this.send('error', number, printable(text));
    }
    return Buffer.concat(this.reply.splice(0));
  }

  private readonly send = (verb: string, number: number, body?: Uint8Array | string): void => {
    this.reply.push(...encode(verb, number, body));
  };

  private perform({ verb, number, parts }: Message): Report | undefined {
    const counts = PART_COUNTS.get(verb);
    if (!counts) throw refusal(`unknown request "${verb}": expected ${[...PART_COUNTS.keys()].join(', ')}`);
    if (!counts.includes(parts.length))
      throw refusal(`"${verb}" has ${parts.length} parts: expected ${counts.join(' or ')}`);
    if (verb === 'hello') this.greet(number, parseGreeting(parts[0]));
    else if (!this.client) throw refusal('the first request must be "hello"');
    else if (verb === 'open') return this.open(number, parts);
    else if (verb === 'add' || verb === 'replace') return this.session(number)[verb](...parseCode(parts[0]));
    else if (verb === 'remove') this.session(number).remove(parseAddresses(parts[0]));
    else {
      this.session(number).close();
      this.sessions.delete(number);
    }
    return undefined;
  }

  private greet(version: number, greeting: Greeting): void {
    if (version !== PROTOCOL_VERSION)
      throw refusal(`this redwarf speaks version ${PROTOCOL_VERSION} of the protocol, not ${version}`);
    if (this.client) throw refusal('"hello" comes only once');
    this.settings.onGreeting(greeting);
    this.client = new Client(greeting, this.send);
  }

  private open(number: number, [bytes, map, path]: Buffer[]): Report {
    if (this.sessions.has(number)) throw refusal(`module ${number} is already open`);
    const { functions = [], stubs = [], ...instance } = parseObject(map) as unknown as OffsetMap;
    const options = this.settings.optionsFor(path?.toString() || undefined);
    const session = new JitSession(bytes, instance, { ...options, host: this.client });
    try {
      const report = mergeReports([session.report, session.add(functions, stubs)]);
      for (const note of report.notes) this.send('note', number, printable(note));
      this.sessions.set(number, session);
      return report;
    } catch (error) {
      session.close();
      throw error;
    }
  }

  private session(number: number): JitSession {
    const session = this.sessions.get(number);
    if (!session) throw refusal(`module ${number} is not open`);
    return session;
  }
}

/** Turns a stream of requests into one of replies. */
export async function* serve(input: AsyncIterable<Buffer>, settings: ServerSettings): AsyncGenerator<Buffer> {
  const server = new Server(settings);
  for await (const request of readMessages(input)) yield server.answer(request);
}
