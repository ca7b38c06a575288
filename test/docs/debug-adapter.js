// Microsoft's own test client for the Debug Adapter Protocol, with the steps that an editor takes at each stop.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { toolsFolder } from '../support/tools.js';

const { DebugClient } = createRequire(import.meta.url)(join(toolsFolder, 'dap-client/package'));

export class Editor extends DebugClient {
  output = { stdout: '', stderr: '', console: '' };
  breakpointEvents = [];

  constructor([program, ...args], options) {
    super(undefined, undefined, 'redwarf');
    this.child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'], ...options });
    this.exited = once(this.child, 'exit');
    this.connect(this.child.stdout, this.child.stdin);
    this.on('output', ({ body }) => {
      this.output[body.category ?? 'console'] += body.output;
    });
    this.on('breakpoint', ({ body }) => this.breakpointEvents.push(body.breakpoint));
  }

  ask = async (command, args) => (await this.send(command, args)).body;

  /** Sends a request, and gives the body of the event that it leads to. */
  async until(event, command, args = { threadId: this.threadId }) {
    const [[{ body }]] = await Promise.all([once(this, event), this.send(command, args)]);
    return body;
  }

  begin = (more) =>
    this.until('initialized', 'initialize', { adapterID: 'redwarf', linesStartAt1: true, pathFormat: 'path', ...more });

  /** The client itself answers no request of an adapter's. `start` gets the command line. */
  offerTerminal(start) {
    const dispatch = this.dispatch.bind(this);
    this.dispatch = (text) => {
      const { type, seq, command, arguments: given } = JSON.parse(text);
      if (type !== 'request') return dispatch(text);
      start(given.args);
      const answer = JSON.stringify({ type: 'response', request_seq: seq, command, success: true, body: {} });
      this.child.stdin.write(`Content-Length: ${answer.length}\r\n\r\n${answer}`);
    };
  }

  /** Gives the stop's event, with its innermost frames. */
  async stopAfter(command, args) {
    const stop = await this.until('stopped', command, args);
    this.threadId = stop.threadId;
    await this.ask('threads');
    const { stackFrames } = await this.ask('stackTrace', { threadId: this.threadId, startFrame: 0, levels: 20 });
    this.frameId = stackFrames[0].id;
    return { ...stop, frames: stackFrames, at: `${stackFrames[0].name}:${stackFrames[0].line}` };
  }

  /** By name. Each knows its `parent`. */
  async children({ variablesReference }) {
    const { variables } = await this.ask('variables', { variablesReference });
    return Object.fromEntries(variables.map((it) => [it.name, { ...it, parent: variablesReference }]));
  }

  async locals() {
    const { scopes } = await this.ask('scopes', { frameId: this.frameId });
    return this.children(scopes.find(({ name }) => name === 'Locals'));
  }

  evaluate = async (expression, context = 'watch', frameId = this.frameId) =>
    (await this.ask('evaluate', { expression, context, frameId })).result;

  assign = ({ parent, name }, value) => this.ask('setVariable', { variablesReference: parent, name, value });
}
