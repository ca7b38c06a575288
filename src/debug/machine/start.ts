// How each debugger gets the imaginary machine: its images, and the socket of its server.
import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Machine } from '../../engines/shared/machine/machine.js';
import { socketIn } from '../../system/socket-path.js';
import type { Plan } from '../plan.js';
import { Conditions } from '../relay/conditions.js';
import { RunSettings } from '../relay/run-settings.js';
import { listen } from '../relay/server.js';
import { ImageFiles } from './image-files.js';
import { PlatformStub } from './platform.js';
import { RegisterSet } from './registers.js';
import { MachineStub } from './stub.js';

export interface ServedMachine {
  /** An ELF file for each module. */
  files: string[];
  socket: string;
  /** For the debugger. */
  env?: Record<string, string>;
  close(): void;
}

export async function serveMachine(machine: Machine, plan: Plan, kind: 'gdb' | 'lldb'): Promise<ServedMachine> {
  const imageFiles = new ImageFiles(machine.images, plan.scratch);
  const files = imageFiles.first;
  const run = new RunSettings(plan.launch, plan.args);
  const stub = new MachineStub(machine, { run, files: imageFiles, nullSize: plan.guestSpace.nullSize });
  const { processor } = machine.images[0];
  const socket = socketIn(plan.scratch, 'machine');
  if (kind === 'gdb')
    return { files, socket, close: await listen(socket, new Conditions(stub, new RegisterSet(processor).pc)) };

  const platform = socketIn(plan.scratch, 'platform');
  // LLDB would put a host's name before the path of a Unix socket. So the path is given as a scheme, and has a URL's end.
  const env = {
    LLDB_PLATFORM_REMOTE_GDB_SERVER_SCHEME: `unix-connect://${socket}`,
    LLDB_PLATFORM_REMOTE_GDB_SERVER_HOSTNAME: 'here',
  };
  const path = `${socket}://[here]`;
  mkdirSync(dirname(path));
  const stops = [await listen(path, stub), await listen(platform, new PlatformStub(processor))];
  return { files, socket: machine.isStarted ? path : platform, env, close: () => stops.map((stop) => stop()) };
}
