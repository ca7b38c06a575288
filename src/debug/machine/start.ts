// How each debugger gets the imaginary machine: its images, and the socket of its server.
import { writeFileSync } from 'node:fs';
import { join, parse } from 'node:path';
import type { Machine } from '../../engines/shared/machine/machine.js';
import { socketIn } from '../../system/socket-path.js';
import type { Plan } from '../plan.js';
import { Conditions } from '../relay/conditions.js';
import { RunSettings } from '../relay/run-settings.js';
import { listen } from '../relay/server.js';
import { PlatformStub } from './platform.js';
import { RegisterSet } from './registers.js';
import { MachineStub } from './stub.js';

export interface ServedMachine {
  /** An ELF file for each module. */
  files: string[];
  socket: string;
  close(): void;
}

export async function serveMachine(machine: Machine, plan: Plan, kind: 'gdb' | 'lldb'): Promise<ServedMachine> {
  const files = machine.images.map(({ elf, name = 'module' }, position) => {
    const file = `${parse(name).name.replace(/[^\w.-]/g, '_')}${position > 0 ? `-${position}` : ''}.wasm.elf`;
    writeFileSync(join(plan.scratch, file), elf, { mode: 0o755 });
    return join(plan.scratch, file);
  });
  const run = new RunSettings(plan.launch, plan.args);
  const stub = new MachineStub(machine, { run, nullSize: plan.guestSpace.nullSize });
  const { processor } = machine.images[0];
  const socket = socketIn(plan.scratch, 'machine');
  if (kind === 'gdb')
    return { files, socket, close: await listen(socket, new Conditions(stub, new RegisterSet(processor).pc)) };

  const platform = socketIn(plan.scratch, 'platform');
  const stops = [await listen(socket, stub), await listen(platform, new PlatformStub(processor, socket))];
  return { files, socket: machine.isStarted ? socket : platform, close: () => stops.map((stop) => stop()) };
}
