// As much of RFC 6455 as it takes to send short texts to a client that sends none. Node has no server of its own.
import { createHash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';

/** Section 1.3. */
const GUID = '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
const WHOLE_TEXT = 0x81;

/** Gives a function that sends up to 125 ASCII characters. */
export function acceptWebSocket({ headers }: IncomingMessage, socket: Duplex): (text: string) => void {
  const accept = createHash('sha1').update(`${headers['sec-websocket-key']}${GUID}`).digest('base64');
  const lines = ['HTTP/1.1 101 Switching Protocols', 'Upgrade: websocket', 'Connection: Upgrade'];
  socket.write([...lines, `Sec-WebSocket-Accept: ${accept}`, '', ''].join('\r\n'));
  // The client's only frame is the one that closes.
  for (const event of ['data', 'end']) socket.on(event, () => socket.destroy());
  return (text) => socket.write(Buffer.concat([Buffer.of(WHOLE_TEXT, text.length), Buffer.from(text)]));
}
