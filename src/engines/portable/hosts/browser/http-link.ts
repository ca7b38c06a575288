// The server's end of an instance's link, over the page's synchronous requests.
import type { ServerResponse } from 'node:http';
import { Duplex } from 'node:stream';
import { KILLED, RELEASED, SUMMONED } from './routes.js';

/** A browser opens six connections to one host. If stopped threads held them all, no other could be heard. */
const MOST_HELD = 4;
const TURN_MS = 20;

/** The links whose instance waits for an answer, longest first. */
const waiting = new Set<HttpLink>();

export class HttpLink extends Duplex {
  /** The status that an exchange gets once this is closed. */
  private ending = RELEASED;
  private readonly unsent: Buffer[] = [];
  private held?: ServerResponse;
  private exchanges = 0;

  /** `summoned` gives the instances of the same thread that are to stop soon. */
  constructor(
    private readonly summon: (exchanges: number) => void,
    private readonly summoned: () => number[],
  ) {
    super();
    this.once('finish', () => this.destroy());
  }

  /** Whether the server has something for it. */
  get isSummoned(): boolean {
    return this.unsent.length > 0;
  }

  kill(): void {
    if (!this.destroyed) this.ending = KILLED;
    this.destroy();
  }

  exchange(bytes: Buffer, response: ServerResponse): void {
    this.exchanges++;
    this.held = response;
    waiting.add(this);
    if (bytes.length > 0 && !this.destroyed) this.push(bytes);
    if (this.unsent.length > 0 || this.destroyed) this.answer();
    if (waiting.size > MOST_HELD) setTimeout(() => waiting.size > MOST_HELD && [...waiting][0].answer(), TURN_MS);
  }

  private answer(): void {
    const { held } = this;
    if (!held) return;
    this.held = undefined;
    waiting.delete(this);
    const bytes = Buffer.concat(this.unsent.splice(0));
    if (this.destroyed && (bytes.length === 0 || this.ending === KILLED)) held.statusCode = this.ending;
    held.setHeader(SUMMONED, JSON.stringify(this.summoned())).end(bytes.toString('base64'));
  }

  override _read(): void {}

  override _write(bytes: Buffer, _encoding: string, done: () => void): void {
    // What the server writes in one go travels together.
    if (this.unsent.push(bytes) === 1)
      setImmediate(() => this.unsent.length > 0 && (this.held ? this.answer() : this.summon(this.exchanges)));
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.answer();
    done(error);
  }
}
