// Preloaded into the server. For each line that arrives on a socket, it answers with the bytes that are in use.
import { connect } from 'node:net';
import { getHeapSpaceStatistics } from 'node:v8';

const socket = connect(process.env.BENCH_SOCKET).unref();
socket.on('data', () => {
  globalThis.gc();
  globalThis.gc();
  // V8 goes on compiling our own code for a long time.
  const spaces = getHeapSpaceStatistics().filter(({ space_name }) => !space_name.startsWith('code'));
  socket.write(
    `${spaces.reduce((sum, { space_used_size }) => sum + space_used_size, process.memoryUsage().arrayBuffers)}\n`,
  );
});
