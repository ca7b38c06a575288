// Who may talk to the bridge. Any process on this machine can reach its port, and so can any page in the user's browser.
import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

const PARAMETER = 'redwarf';
/** `none` is an address that the user entered. Another port of this host is `same-site`. */
const OWN_SITES = [undefined, 'none', 'same-origin'];

export type Verdict =
  | { kind: 'admitted' }
  | { kind: 'refused'; reason: string }
  /** The address that was printed. Its secret moves into a cookie, so that the page sees an ordinary address. */
  | { kind: 'welcomed'; cookie: string; location: string };

export class Guard {
  readonly origin: string;
  private readonly secret = randomBytes(24).toString('base64url');
  /** Cookies know no ports, and two sessions may run at once. */
  private readonly cookieName: string;

  constructor(private readonly host: string) {
    this.origin = `http://${host}`;
    this.cookieName = `${PARAMETER}-${new URL(this.origin).port}`;
  }

  /** The address to open first. */
  get entrance(): string {
    return `${this.origin}/?${PARAMETER}=${this.secret}`;
  }

  judge({ headers, url = '' }: IncomingMessage): Verdict {
    // A name that someone else has pointed at 127.0.0.1 would be an origin of theirs.
    if (headers.host !== this.host || !url.startsWith('/')) return refused(`this is ${this.origin}, and no other host`);
    if ((headers.origin ?? this.origin) !== this.origin || !OWN_SITES.includes(headers['sec-fetch-site'] as string)) {
      return refused('other origins are not served');
    }
    const address = new URL(this.origin + url);
    if (this.isSecret(address.searchParams.get(PARAMETER) ?? '')) {
      address.searchParams.delete(PARAMETER);
      const cookie = `${this.cookieName}=${this.secret}; Path=/; HttpOnly; SameSite=Strict`;
      return { kind: 'welcomed', cookie, location: address.href };
    }
    const cookies = (headers.cookie ?? '').split('; ').map((pair) => pair.split('='));
    const isKnown = cookies.some(([name, value = '']) => name === this.cookieName && this.isSecret(value));
    return isKnown ? { kind: 'admitted' } : refused('open the address that redwarf printed, with its secret');
  }

  private isSecret(text: string): boolean {
    const [given, own] = [Buffer.from(text), Buffer.from(this.secret)];
    return given.length === own.length && timingSafeEqual(given, own);
  }
}

const refused = (reason: string): Verdict => ({ kind: 'refused', reason });
