// `--engine portable`: the instrumented module in a plain process of this Node.
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { WasmModule } from '../../read/wasm/module.js';
import { socketIn } from '../../system/socket-path.js';
import { editModule } from '../../wasm/edit-module.js';
import type { Launch, Launcher, LaunchRequest } from '../engine.js';
import { checkedEntryPoint } from '../shared/entry-point.js';
import { withOwnDefinitions } from '../shared/imports.js';
import { hostEdits } from '../shared/javascript/entry.js';
import { FEATURE_FLAGS, V8_MAJOR } from '../shared/javascript/features.js';
import type { Ending, Machine } from '../shared/machine/machine.js';
import type { HostRequest } from './host/messages.js';
import { prepare } from './prepare.js';
import { importChannel } from './rewrite/channel.js';
import { companionModule, type StoreKind } from './rewrite/stores.js';

function forHost(original: WasmModule): WasmModule {
  const module = withOwnDefinitions(original);
  checkedEntryPoint(module);
  return new WasmModule(editModule(module, hostEdits(module)));
}

function starter({ socket, ending }: HostRequest): Machine['start'] {
  return async (run) => {
    for (const path of [socket, ending]) rmSync(path, { force: true });
    const server = createServer(run.connect);
    await once(server.listen(socket), 'listening');
    const child = run.spawn();
    const ended = once(child, 'exit').then(([code, signal]): Ending => {
      server.close();
      if (existsSync(ending)) return JSON.parse(readFileSync(ending, 'utf8'));
      return signal ? { signal } : { code };
    });
    const kill = (): void => {
      server.close();
      child.kill('SIGKILL');
    };
    return { ended, kill };
  };
}

/** `runtime` is a command that runs a script with Node's modules. */
export function launchIn(runtime: string[], store: StoreKind, request: LaunchRequest): Launch {
  const { module, bytes, image } = prepare(request, { store, channel: importChannel }, forHost);
  const file = (name: string, contents: Uint8Array | string): string => {
    writeFileSync(join(request.scratch, name), contents);
    return join(request.scratch, name);
  };
  const { modulePath, env, dirs } = request;
  const host: HostRequest = {
    ...{ modulePath, env, dirs },
    original: file('original.wasm', module.bytes),
    instrumented: file('instrumented.wasm', bytes),
    companion: store === 'companion' ? file('companion.wasm', companionModule()) : undefined,
    socket: socketIn(request.scratch, 'guests'),
    ending: join(request.scratch, 'ending.json'),
  };
  const [program, ...args] = runtime;
  const script = fileURLToPath(new URL('host/main.js', import.meta.url));
  const machine = { images: [image], start: starter(host) };
  return { program, args: [...args, script, file('host.json', JSON.stringify(host))], machine };
}

/** Node's warnings would land on the program's standard error. A module can have a second memory from V8 12 on. */
export const launch: Launcher = async (request) =>
  launchIn([process.execPath, '--no-warnings', ...FEATURE_FLAGS], V8_MAJOR >= 12 ? 'memory' : 'companion', request);
