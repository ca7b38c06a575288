// A debug adapter that stands between an editor and the debugger's own. Most messages pass through it unchanged.
import { statSync } from 'node:fs';
import { Backend } from './backend.js';
import { BREAKPOINT_REQUESTS, Breakpoints, type Send } from './breakpoints.js';
import { DIALECTS, type Dialect, type Start } from './dialects.js';
import { findAdapter } from './find-adapter.js';
import { programStreams } from './program-streams.js';
import { type Fields, Peer, type Request } from './protocol.js';
import { foldedStack } from './stack.js';

/** What both debuggers can do. The editor asks before it says which one it wants. */
const CAPABILITIES = {
  supportsConfigurationDoneRequest: true,
  supportsConditionalBreakpoints: true,
  supportsHitConditionalBreakpoints: true,
  supportsFunctionBreakpoints: true,
  supportsDataBreakpoints: true,
  exceptionBreakpointFilters: [
    { filter: 'throw', label: 'C++: on throw' },
    { filter: 'catch', label: 'C++: on catch' },
  ],
  supportsLogPoints: true,
  supportsEvaluateForHovers: true,
  supportsSetVariable: true,
  supportsDelayedStackTraceLoading: true,
  supportsDisassembleRequest: true,
  supportsRestartRequest: true,
  supportTerminateDebuggee: true,
};

/** Node's arguments for the `redwarf debug` that a launch configuration describes. */
export type CommandLine = (configuration: Fields) => string[];

interface Session extends Start {
  backend: Backend;
  dialect: Dialect;
  configuration: Fields;
  /** Its debugger has our breakpoints. */
  isReady?: boolean;
}

const sender =
  ({ dialect, backend }: Session): Send =>
  (command, args) =>
    dialect.forward(backend.peer, command, args);

class Adapter {
  private readonly breakpoints = new Breakpoints();
  /** The arguments of `initialize`. */
  private client: Fields = {};
  private session?: Session;
  private isConfigured = false;
  /** Requests wait for those that set the session up. */
  private settled: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly editor: Peer,
    private readonly commandLine: CommandLine,
    private readonly defaults: Fields,
  ) {}

  async answer(request: Request): Promise<void> {
    const { command, arguments: args = {} } = request;
    const turn = command === 'disconnect' ? Promise.resolve() : this.settled;
    const outcome = turn.then(() => this.perform(command, args ?? {})).catch((error: Error) => error);
    if (['launch', 'attach', 'restart', 'configurationDone'].includes(command)) this.settled = outcome;
    this.editor.respond(request, await outcome);
    if (command === 'initialize') this.editor.announce('initialized');
  }

  async end(args: Fields = {}): Promise<void> {
    const { session } = this;
    this.session = undefined;
    await session?.backend.end({ terminateDebuggee: args.terminateDebuggee ?? !session.attaches });
    session?.streams.close();
  }

  private async perform(command: string, args: Fields): Promise<Fields> {
    const { session } = this;
    if (BREAKPOINT_REQUESTS.includes(command)) return this.breakpoints.set(command, args, session && sender(session));
    switch (command) {
      case 'initialize':
        this.client = args;
        return CAPABILITIES;
      case 'launch':
      case 'attach':
        return this.start(args);
      case 'configurationDone':
        if (!this.isConfigured) await session?.dialect.run(session.backend.peer, session);
        this.isConfigured = true;
        return {};
      case 'disconnect':
        await this.end(args);
        return {};
    }
    if (!session && command === 'threads') return { threads: [] };
    if (!session) throw new Error(`"${command}" needs a program: send "launch" first`);
    if (command === 'restart') return this.start(args.arguments ?? session.configuration);
    const { peer } = session.backend;
    if (command === 'stackTrace' && !session.configuration.showHost) return foldedStack(peer, args);
    if (command === 'dataBreakpointInfo' && !args.variablesReference) {
      const { expression } = await session.dialect.evaluation(peer, { frameId: args.frameId, expression: args.name });
      return peer.request(command, { ...args, name: expression });
    }
    if (command === 'evaluate') return peer.request(command, await session.dialect.evaluation(peer, args));
    return session.dialect.forward(peer, command, args);
  }

  /** A restart is a new session, so it runs the module as it was last built. */
  private async start(given: Fields): Promise<Fields> {
    const configuration = { ...this.defaults, ...given };
    const { cwd } = configuration;
    if (cwd && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
      throw new Error(`"cwd": no such folder: ${cwd}`);
    const { kind, path } = findAdapter(configuration.debugger);
    const args = this.commandLine({ ...configuration, debugger: path });
    await this.end();
    const streams = await programStreams(this.editor, this.client, configuration);
    const backend = new Backend(args, cwd, streams, (category, output) =>
      this.editor.announce('output', { category, output }),
    );
    const isDump = configuration.core !== undefined;
    const attaches = configuration.pid !== undefined || isDump;
    const stopOnEntry = configuration.stopOnEntry === true;
    const session: Session = {
      backend,
      dialect: DIALECTS[kind],
      configuration,
      attaches,
      isDump,
      stopOnEntry,
      streams,
    };
    this.session = session;
    backend.peer.on('event', (name, body) => session === this.session && this.pass(session, name, body));
    try {
      await this.prepare(session);
    } catch (error) {
      await this.end();
      throw error;
    }
    backend.exited.then(() => session === this.session && this.editor.announce('terminated'));
    return {};
  }

  private async prepare(session: Session): Promise<void> {
    const { backend, dialect } = session;
    const { commands } = await backend.ready;
    await backend.peer.request('initialize', {
      adapterID: 'redwarf',
      ...this.client,
      supportsRunInTerminalRequest: false,
    });
    await dialect.prepare(backend.peer, session, commands);
    for (const breakpoint of await this.breakpoints.restore(sender(session), dialect.condition))
      this.editor.announce('breakpoint', { reason: 'changed', breakpoint });
    session.isReady = true;
    if (this.isConfigured) await dialect.run(backend.peer, session);
  }

  private pass({ backend, dialect, configuration, isReady }: Session, name: string, body: Fields): void {
    if (['initialized', 'capabilities'].includes(name) || !(isReady || name === 'output')) return;
    backend.flush();
    const id = (own: number): number => this.breakpoints.id(own);
    if (name === 'breakpoint') body.breakpoint.id = id(body.breakpoint.id);
    // LLDB numbers its watchpoints apart from its breakpoints.
    if (name === 'stopped' && /^(watchpoint|data breakpoint)/.test(body.description))
      Object.assign(body, { reason: 'data breakpoint', hitBreakpointIds: undefined });
    if (name === 'stopped' && body.hitBreakpointIds) {
      body.hitBreakpointIds = body.hitBreakpointIds.map(id);
      body.reason = this.breakpoints.reasonFor(body.hitBreakpointIds[0]) ?? body.reason;
    }
    const shown = name === 'output' ? dialect.output(body, configuration) : body;
    if (shown) this.editor.announce(name, shown);
  }
}

/** Serves one editor on the standard streams, until it disconnects. `defaults` complete its launch configuration. */
export async function serveEditor(commandLine: CommandLine, defaults: Fields): Promise<void> {
  const editor = new Peer(process.stdin, process.stdout);
  const adapter = new Adapter(editor, commandLine, defaults);
  const disconnected = new Promise<void>((resolve) =>
    editor.on('request', (request) =>
      adapter.answer(request).then(() => request.command === 'disconnect' && resolve()),
    ),
  );
  try {
    await Promise.race([editor.ended, disconnected]);
  } finally {
    await adapter.end();
    process.stdin.destroy();
  }
}
