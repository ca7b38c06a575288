// The HTTP server between a browser and the debugger. It serves the application's files, and the routes of `routes.ts`.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { Guard } from './guard.js';
import type { PageModules } from './modules.js';
import type { Pages } from './pages.js';
import { ROUTE } from './routes.js';
import { type Answer, answerFromSite } from './site.js';
import { acceptWebSocket } from './websocket.js';

const HEADERS = {
  'Cache-Control': 'no-store',
  // For a browser that does not say where a request comes from.
  'Cross-Origin-Resource-Policy': 'same-origin',
  // A program with threads needs these two. This policy still lets a page load from other sites.
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'credentialless',
};

export class Bridge {
  private readonly server = createServer();
  private guard!: Guard;

  constructor(
    private readonly root: string,
    private readonly modules: PageModules,
    private readonly pages: Pages,
  ) {}

  /** Gives the address to open. It serves until this process ends, and does not keep that alive. */
  async listen(): Promise<string> {
    const { server } = this;
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    this.guard = new Guard(`127.0.0.1:${(server.address() as AddressInfo).port}`);
    server.on('connection', (socket) => socket.unref());
    server.on('upgrade', (request, socket) => this.upgrade(request, socket));
    server.on('request', async (request, response) => {
      for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
      const answer = await this.answer(request, response).catch(
        (error: Error): Answer => ({ status: 500, body: error.message }),
      );
      if (!answer) return;
      const { status = 200, type = 'text/plain', headers, body } = answer;
      response.writeHead(status, { 'Content-Type': type, ...headers }).end(body);
    });
    return this.guard.entrance;
  }

  /** Gives nothing if another has taken `response` over. */
  private async answer(request: IncomingMessage, response: ServerResponse): Promise<Answer | undefined> {
    const verdict = this.guard.judge(request);
    if (verdict.kind === 'refused') return { status: 403, body: `redwarf: ${verdict.reason}\n` };
    if (verdict.kind === 'welcomed')
      return { status: 303, headers: { 'Set-Cookie': verdict.cookie, Location: verdict.location } };

    const url = new URL(this.guard.origin + request.url);
    const instance = (): [string, number] => [
      url.searchParams.get('realm') ?? '',
      Number(url.searchParams.get('instance')),
    ];
    switch (url.pathname) {
      case ROUTE.script:
        return { type: 'text/javascript; charset=utf-8', body: readFileSync(new URL('page.js', import.meta.url)) };
      case ROUTE.module: {
        const store = url.searchParams.get('store') === 'memory' ? 'memory' : 'companion';
        const bytes = this.modules.instrumented(await buffer(request), store);
        if (!bytes) return { status: 204 };
        await this.pages.untilRunning();
        return { body: Buffer.from(bytes).toString('base64') };
      }
      case ROUTE.exchange:
        this.pages.exchange(...instance(), await buffer(request), response);
        return undefined;
      case ROUTE.forget:
        this.pages.forget(...instance());
        return { status: 204 };
    }
    const answer = answerFromSite(this.root, url, request.headers);
    if (answer.isPage) this.pages.expect();
    if (answer.module) this.modules.noteFile(answer.module, answer.body as Uint8Array);
    return answer;
  }

  private upgrade(request: IncomingMessage, socket: Duplex): void {
    socket.on('error', () => {});
    const url = this.guard.judge(request).kind === 'admitted' && new URL(this.guard.origin + request.url);
    if (!url || url.pathname !== ROUTE.notices) {
      socket.end('HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n');
      return;
    }
    const send = acceptWebSocket(request, socket);
    const onClose = this.pages.open(url.searchParams.get('realm') ?? '', (notice) => send(JSON.stringify(notice)));
    socket.once('close', onClose);
  }
}
