// The pages and workers that are open, as one program that the debugger runs.
import type { ServerResponse } from 'node:http';
import type { Ending, Run, Running } from '../../../shared/machine/machine.js';
import { HttpLink } from './http-link.js';
import { KILLED, type Notice, RELEASED } from './routes.js';

/** A page or a worker. */
class Realm {
  readonly links = new Map<number, HttpLink>();
  /** The run that its instances belong to. */
  run?: Run;
  /** Is set once its WebSocket is open. */
  private send?: (notice: Notice) => void;
  private readonly early: Notice[] = [];

  open(send: (notice: Notice) => void): void {
    this.send = send;
    this.early.splice(0).forEach(send);
  }

  notify(notice: Notice): void {
    if (this.send) this.send(notice);
    else this.early.push(notice);
  }

  addLink(instance: number): HttpLink {
    const summoned = (): number[] => [...this.links].flatMap(([number, link]) => (link.isSummoned ? number : []));
    const link = new HttpLink((exchanges) => this.notify({ instance, exchanges }), summoned);
    this.links.set(instance, link);
    return link;
  }
}

export class Pages {
  private readonly realms = new Map<string, Realm>();
  private readonly closed = new Set<string>();
  private current?: { run: Run; end(ending: Ending): void };
  private readonly waiting: (() => void)[] = [];
  /** A page has been served, and has not connected yet. So the last one to close was only replaced. */
  private isPageDue = false;

  private get isEmpty(): boolean {
    return this.realms.size === 0 && !this.isPageDue;
  }

  /** The run lasts until the last page is closed. Pages of an earlier one are loaded again. */
  start(run: Run): Running {
    const ended = new Promise<Ending>((end) => {
      this.current = { run, end };
    });
    for (const realm of this.realms.values()) if (realm.run) realm.notify('reload');
    for (const resume of this.waiting.splice(0)) resume();
    const kill = (): void => {
      for (const { links } of this.realms.values()) for (const link of links.values()) link.kill();
      if (this.current?.run === run) this.end({ signal: 'SIGKILL' });
    };
    return { ended, kill };
  }

  async untilRunning(): Promise<void> {
    if (this.current) return;
    if (this.waiting.length === 0) console.error('redwarf: a page is waiting for the command "run"');
    await new Promise<void>((resume) => this.waiting.push(resume));
  }

  expect(): void {
    this.isPageDue = true;
  }

  /** Gives the function to call when the realm has gone. */
  open(id: string, send: (notice: Notice) => void): () => void {
    this.realm(id).open(send);
    return () => this.close(id);
  }

  exchange(id: string, instance: number, bytes: Buffer, response: ServerResponse): void {
    const realm = this.closed.has(id) ? undefined : this.realm(id);
    // A page can stop, and be closed, before its WebSocket is open.
    response.once('close', () => response.writableEnded || this.close(id));
    const run = this.current?.run;
    if (realm && run && !realm.links.has(instance) && (realm.run ?? run) === run) {
      realm.run = run;
      run.connect(realm.addLink(instance));
    }
    const link = realm?.links.get(instance);
    if (link) link.exchange(bytes, response);
    else response.writeHead(realm ? KILLED : RELEASED).end();
  }

  forget(id: string, instance: number): void {
    this.realms.get(id)?.links.get(instance)?.destroy();
  }

  private close(id: string): void {
    for (const link of this.realms.get(id)?.links.values() ?? []) link.destroy();
    this.closed.add(id);
    if (this.realms.delete(id) && this.isEmpty) this.end({ code: 0 });
  }

  private end(ending: Ending): void {
    this.current?.end(ending);
    this.current = undefined;
  }

  /** Its first request may overtake its WebSocket. */
  private realm(id: string): Realm {
    if (!this.realms.has(id)) this.isPageDue = false;
    const realm = this.realms.get(id) ?? new Realm();
    this.realms.set(id, realm);
    return realm;
  }
}
