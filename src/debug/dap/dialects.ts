// Where GDB's adapter and lldb-dap differ.
import { shippedScript } from '../../engines/shared/tools.js';
import type { Debugger } from '../find-debugger.js';
import { lldbWord } from '../lldb.js';
import { pathSetting } from '../lldb-streams.js';
import type { ProgramStreams } from './program-streams.js';
import type { Fields, Peer } from './protocol.js';

export interface Start {
  /** The process runs already. */
  attaches: boolean;
  /** Or has died, and stays where it is. */
  isDump: boolean;
  /** Stop in the program's main function. */
  stopOnEntry: boolean;
  streams: ProgramStreams;
}

export interface Dialect {
  /** Makes the debugger ready for breakpoints. `commands` are the session's own. */
  prepare(peer: Peer, start: Start, commands: string[]): Promise<unknown>;
  run(peer: Peer, start: Start): Promise<unknown>;
  /** The arguments of an `evaluate` request, as this adapter needs them. */
  evaluation(peer: Peer, args: Fields): Promise<Fields>;
  /** A breakpoint's condition, as this debugger needs it. */
  condition(text: string): string;
  /** Any other request. */
  forward(peer: Peer, command: string, args: Fields): Promise<Fields>;
  /** The body of an `output` event as the editor should get it, if it should. */
  output(body: Fields, configuration: Fields): Fields | undefined;
}

/** Until the module is loaded, GDB says this of every breakpoint. The editor shows them as hollow. */
const ABOUT_PENDING =
  /^\W*(No source file named |No symbol table is loaded|Function ".*" not defined|Breakpoint \d+ .* pending\.$)/m;

/** A remote `attach` resumes a thread before it selects one, and the adapter's report of that would abort GDB 18. */
const NO_CONTINUED_EVENT = 'python import gdb.dap.events; gdb.dap.events._suppress_cont = True';

const gdb: Dialect = {
  async prepare(peer, { attaches }, commands) {
    const script = `source ${shippedScript('redwarf_gdb_dap.py')}`;
    for (const expression of [script, ...(attaches ? [NO_CONTINUED_EVENT] : []), ...commands])
      await peer.request('evaluate', { context: 'repl', expression });
  },
  // Versions disagree on whether `launch` or `configurationDone` runs the program, and `launch` resets its arguments.
  run: (peer, { attaches, stopOnEntry }) =>
    peer.request('evaluate', {
      context: 'repl',
      expression: `${attaches ? 'continue' : stopOnEntry ? 'start' : 'run'} &`,
    }),
  evaluation: async (_, args) => (args.context === 'clipboard' ? { ...args, context: 'watch' } : args),
  condition: (text) => text,
  forward: (peer, command, args) => peer.request(command, args),
  output(body, { relay }) {
    if (relay === false) return body;
    // Under the relay, the program's output does not pass through GDB.
    return ABOUT_PENDING.test(body.output) ? undefined : { ...body, category: 'console' };
  },
};

/** Makes lldb-dap take text as a command. */
const ESCAPE = '`';

/** lldb-dap's reference for the local variables of the frame whose scopes were last asked for. */
const LOCALS = 1;

/** What a command of `redwarf_lldb_dap.py` printed. */
async function askScript(peer: Peer, command: string, frameId?: number): Promise<string> {
  const { result } = await peer.request('evaluate', { context: 'repl', expression: ESCAPE + command, frameId });
  return result.trim().split('\n').at(-1);
}

/** lldb-dap lists a result that it has found itself under the same name. */
async function returnedVariables(peer: Peer): Promise<Fields[]> {
  const { name, text, frameId } = JSON.parse(await askScript(peer, '_redwarf-returned'));
  if (!name) return [];
  const { result, type, variablesReference } = name.startsWith('$')
    ? await peer.request('evaluate', { context: 'watch', expression: name, frameId })
    : { result: text, type: undefined, variablesReference: 0 };
  return [{ name: '(Return Value)', value: result, type, variablesReference }];
}

const lldb: Dialect = {
  prepare(peer, { attaches, isDump, stopOnEntry, streams: { input, terminal } }, commands) {
    const paths = Object.entries({ input, output: terminal, error: terminal });
    const launchCommands = [
      ...commands,
      ...paths.flatMap(([stream, path]) => (path ? pathSetting(`${stream}-path`, path) : [])),
      `command script import ${lldbWord(shippedScript('redwarf_lldb_dap.py'))}`,
      ...(attaches ? [] : ['process launch --stop-at-entry']),
      ...(stopOnEntry && !attaches ? ['breakpoint set --one-shot true --name main'] : []),
    ];
    // With these marks, a command is shown only if it fails, and then ends the launch.
    const launched = peer.request('launch', {
      stopOnEntry: isDump,
      launchCommands: launchCommands.map((command) => `?!${command}`),
    });
    // It has to hear `configurationDone` before later versions answer.
    const initialized = peer.next('initialized');
    return Promise.race([initialized, launched.then(() => initialized)]);
  },
  run: (peer) => peer.request('configurationDone'),
  async evaluation(peer, args) {
    const { context, expression, frameId } = args;
    if (context === 'repl') return { ...args, expression: expression.replace(/^`?/, ESCAPE) };
    if (frameId === undefined) return args;
    const question = `_redwarf-rewrite ${frameId} ${Buffer.from(expression).toString('hex')}`;
    const { rewritten, error } = JSON.parse(await askScript(peer, question, frameId));
    if (error) throw new Error(error);
    // For a hover, lldb-dap tries only paths such as `a->b`.
    return rewritten === expression ? args : { ...args, expression: rewritten, context: 'watch' };
  },
  // As `held_back` in the script, which then makes the call.
  condition: (text) =>
    /[\w)\]]\s*\(/.test(text) ? `/* redwarf decides: ${text.replaceAll('*/', '* /')} */ true` : text,
  async forward(peer, command, args) {
    if (command === 'setDataBreakpoints') {
      const { breakpoints } = await peer.request(command, args);
      return { breakpoints: breakpoints.map((it: Fields) => ({ ...it, id: undefined })) };
    }
    if (command === 'setExceptionBreakpoints')
      return peer.request(command, { filters: args.filters.map((filter: string) => `cpp_${filter}`) });
    if (command === 'stepOut') await askScript(peer, `_redwarf-before-step-out ${Number(args.threadId)}`);
    if (command !== 'variables' || args.variablesReference !== LOCALS || args.start > 0)
      return peer.request(command, args);
    const [returned, { variables }] = await Promise.all([returnedVariables(peer), peer.request(command, args)]);
    return { variables: [...returned, ...variables] };
  },
  // The program's terminal adds these.
  output: (body) => ({ ...body, output: body.output.replaceAll('\r\n', '\n') }),
};

export const DIALECTS: Record<Debugger['kind'], Dialect> = { gdb, lldb };
