// A page's or a worker's end of the bridge. A stop must hold its thread, and only a synchronous request can do that.
import { Agent, type Link } from '../../../agent.js';
import { KILLED, type Notice, ROUTE, SUMMONED } from '../routes.js';

/** Taken now, as the application may replace them. */
const { XMLHttpRequest, WebSocket, fetch, atob, origin } = globalThis;
const OK = 200;

const realm = crypto.randomUUID();
const links = new Map<number, PageLink>();
let instanceCount = 0;

const fromBase64 = (text: string): Uint8Array<ArrayBuffer> => {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return bytes;
};

/** The status is 0 if the bridge has gone. */
export function requestNow(method: string, url: string, body?: Uint8Array<ArrayBuffer>): XMLHttpRequest {
  const request = new XMLHttpRequest();
  request.open(method, url, false);
  try {
    request.send(body);
  } catch {}
  return request;
}

const moduleUrl = (store: string): string => `${origin}${ROUTE.module}?store=${store}`;

/** These give nothing for a module that is not to be debugged. */
export function instrumentNow(bytes: Uint8Array<ArrayBuffer>, store: string): BufferSource | undefined {
  const { status, responseText } = requestNow('POST', moduleUrl(store), bytes);
  return status === OK ? fromBase64(responseText) : undefined;
}

export async function instrumentLater(body: Uint8Array<ArrayBuffer>, store: string): Promise<BufferSource | undefined> {
  const response = await fetch(moduleUrl(store), { method: 'POST', body }).catch(() => undefined);
  return response?.status === OK ? fromBase64(await response.text()) : undefined;
}

class PageLink implements Link {
  readonly query = `?realm=${realm}&instance=${++instanceCount}`;
  exchanges = 0;
  /** The instance keeps its agent alive. */
  agent?: WeakRef<Agent>;
  private unsent: number[] = [];

  send(bytes: Uint8Array): void {
    for (const byte of bytes) this.unsent.push(byte);
  }

  receive(): Uint8Array | undefined {
    const body = Uint8Array.from(this.unsent.splice(0));
    const request = requestNow('POST', origin + ROUTE.exchange + this.query, body);
    const { status, responseText } = request;
    this.exchanges++;
    for (const other of JSON.parse(request.getResponseHeader(SUMMONED) ?? '[]'))
      links.get(other)?.agent?.deref()?.hurry();
    if (status === KILLED) throw new Error('redwarf: the debugger has ended the program');
    return status === OK ? fromBase64(responseText) : undefined;
  }
}

const collected = new FinalizationRegistry((number: number) => {
  fetch(origin + ROUTE.forget + links.get(number)?.query, { method: 'POST' }).catch(() => {});
  links.delete(number);
});

export function newAgent(companion?: WebAssembly.Module): Agent {
  const link = new PageLink();
  const agent = new Agent(link, companion);
  link.agent = new WeakRef(agent);
  links.set(instanceCount, link);
  collected.register(agent, instanceCount);
  return agent;
}

export function listenForNotices(): void {
  const socket = new WebSocket(`${origin.replace('http', 'ws')}${ROUTE.notices}?realm=${realm}`);
  socket.onmessage = ({ data }) => {
    const notice: Notice = JSON.parse(data);
    // A worker goes with its page.
    if (notice === 'reload') return globalThis.top?.location.reload();
    const link = links.get(notice.instance);
    if (link?.exchanges === notice.exchanges) link.agent?.deref()?.poll();
  };
}
