import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { FAILED, OK, PacketStream, type Stub } from './packets.js';

export function serve(socket: Socket, stub: Stub): void {
  const stream = new PacketStream(socket);
  stream.onInterrupt = () => stub.interrupt();
  stream.onPacket = async (packet) => {
    if (packet === 'QStartNoAckMode') {
      stream.acknowledging = false;
      return stream.send(OK);
    }
    try {
      const reply = await stub.request(packet);
      stream.send(packet.startsWith('qSupported') ? `${reply};QStartNoAckMode+` : reply);
    } catch (error) {
      // GDB shows no text for most failures, and the session is worth keeping.
      console.error(`redwarf: ${(error as Error).message}`);
      stream.send(FAILED);
    }
  };
}

/** Serves `stub` on a Unix socket, whose folder must be private. Gives a function that ends both. */
export async function listen(path: string, stub: Stub): Promise<() => void> {
  const server = createServer((socket) => serve(socket.unref(), stub));
  server.maxConnections = 1;
  await once(server.listen(path), 'listening');
  return () => {
    server.close();
    stub.close();
  };
}
