// The Debug Adapter Protocol's messages and their framing ("Base Protocol" in its overview).
import { EventEmitter } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { InputError } from '../../read/errors.js';

/** A request's arguments, or the body of a response or an event. Most pass through unread. */
// biome-ignore lint/suspicious/noExplicitAny: JSON whose shape the protocol gives for each command.
export type Fields = Record<string, any>;

export interface Request {
  seq: number;
  command: string;
  arguments?: Fields;
}

const HEADER_END = '\r\n\r\n';

export const framed = (message: Fields): string => {
  const text = JSON.stringify(message);
  return `Content-Length: ${Buffer.byteLength(text)}${HEADER_END}${text}`;
};

function parsed(text: string): Fields {
  try {
    return { ...JSON.parse(text) };
  } catch (error) {
    throw new InputError(`a DAP message is not JSON: ${(error as Error).message}`);
  }
}

async function* messagesOf(input: Readable): AsyncGenerator<Fields> {
  let unread = Buffer.alloc(0);
  for await (const chunk of input) {
    unread = Buffer.concat([unread, chunk]);
    for (let end = unread.indexOf(HEADER_END); end >= 0; end = unread.indexOf(HEADER_END)) {
      const length = /^Content-Length: *(\d+)/im.exec(unread.toString('latin1', 0, end))?.[1];
      if (!length) throw new InputError('a DAP message has no Content-Length header');
      const start = end + HEADER_END.length;
      if (unread.length < start + Number(length)) break;
      yield parsed(unread.toString('utf8', start, start + Number(length)));
      unread = unread.subarray(start + Number(length));
    }
  }
}

/** One end of a connection. */
export class Peer extends EventEmitter<{ request: [Request]; event: [name: string, body: Fields] }> {
  /** Settles when the other end has no more to say. */
  readonly ended: Promise<void>;
  private sent = 0;
  private isOpen = true;
  private readonly awaited = new Map<number, (response: Fields) => void>();

  constructor(
    input: Readable,
    private readonly output: Writable,
  ) {
    super();
    // The end of the input tells that the other end has gone.
    output.on('error', () => {});
    this.ended = this.read(input);
  }

  /** Gives the response's body. */
  async request(command: string, args: Fields = {}): Promise<Fields> {
    const seq = this.send({ type: 'request', command, arguments: args });
    const response = this.isOpen ? await new Promise<Fields>((resolve) => this.awaited.set(seq, resolve)) : {};
    if (response.success) return response.body ?? {};
    throw new Error(response.body?.error?.format ?? response.message ?? 'the debugger has ended');
  }

  /** The body of the next event of this name. */
  next(wanted: string): Promise<Fields> {
    return new Promise((resolve, reject) => {
      this.on('event', (name, body) => name === wanted && resolve(body));
      const fail = (): void => reject(new Error('the debugger has ended'));
      this.ended.then(fail, fail);
    });
  }

  respond({ seq, command }: Request, outcome: Fields | Error): void {
    const fields =
      outcome instanceof Error ? { success: false, message: outcome.message } : { success: true, body: outcome };
    this.send({ type: 'response', request_seq: seq, command, ...fields });
  }

  announce(event: string, body: Fields = {}): void {
    this.send({ type: 'event', event, body });
  }

  private send(message: Fields): number {
    this.output.write(framed({ seq: ++this.sent, ...message }));
    return this.sent;
  }

  private async read(input: Readable): Promise<void> {
    try {
      for await (const message of messagesOf(input)) {
        if (message.type === 'request') this.emit('request', message as Request);
        else if (message.type === 'event') this.emit('event', message.event, message.body ?? {});
        else this.awaited.get(message.request_seq)?.(message);
        this.awaited.delete(message.request_seq);
        // What follows from a response is passed on before the next message is, so that their order holds.
        await new Promise(setImmediate);
      }
    } finally {
      this.isOpen = false;
      for (const settle of this.awaited.values()) settle({});
    }
  }
}
