// Fetches a module from a server of its own. Node's HTTP client is WebAssembly too.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';

const headers = { 'content-type': 'application/wasm', connection: 'close' };
const server = createServer((_request, response) =>
  response.writeHead(200, headers).end(readFileSync(process.argv[2])),
);
await once(server.listen(0, '127.0.0.1'), 'listening');
const { instance } = await WebAssembly.instantiateStreaming(fetch(`http://127.0.0.1:${server.address().port}`));
server.close();
try {
  instance.exports.divide();
} catch ({ message }) {
  console.log(message);
}
