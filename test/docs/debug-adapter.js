// As much of a Debug Adapter Protocol client as an editor's first session needs.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';

export function debugAdapter(program, options) {
  const child = spawn(program, { stdio: ['pipe', 'pipe', 'inherit'], ...options });
  const messages = new EventEmitter();
  child.on('exit', (status) => messages.listenerCount('error') && messages.emit('error', Error(`exit ${status}`)));
  let unread = '';
  child.stdout.setEncoding('latin1').on('data', (text) => {
    unread += text;
    for (;;) {
      const [header, length] = /^Content-Length: (\d+)\r\n\r\n/.exec(unread) ?? [];
      const end = header?.length + Number(length);
      if (!header || unread.length < end) return;
      const message = JSON.parse(Buffer.from(unread.slice(header.length, end), 'latin1'));
      unread = unread.slice(end);
      messages.emit(message.event ?? `response ${message.request_seq}`, message);
    }
  });

  let sent = 0;
  return {
    /** The body of the next event of that name. */
    event: async (name) => (await once(messages, name))[0].body,
    async request(command, args = {}) {
      const text = JSON.stringify({ seq: ++sent, type: 'request', command, arguments: args });
      child.stdin.write(`Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`);
      const [{ success, message, body }] = await once(messages, `response ${sent}`);
      if (!success) throw new Error(`${command}: ${message}`);
      return body;
    },
    stop: () => child.kill(),
  };
}
