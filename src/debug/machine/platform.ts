import type { Processor } from '../../engines/shared/machine/machine.js';
import { OK, type Stub, toHex, UNSUPPORTED } from '../relay/packets.js';

/** LLDB's answer to `qHostInfo`. With no system named, it expects no dynamic loader. */
export const hostInfo = ({ arch, wordSize }: Processor): string =>
  `triple:${toHex(`${arch}-unknown-unknown-elf`)};ptrsize:${wordSize};endian:little;`;

/** LLDB ends its connection with each run, and asks its platform where the next one goes (LLDB's `lldbplatformpackets.md`). */
export class PlatformStub implements Stub {
  constructor(private readonly processor: Processor) {}

  request(packet: string): string {
    if (packet === 'qHostInfo') return hostInfo(this.processor);
    if (packet.startsWith('qLaunchGDBServer')) return 'pid:0;port:0;';
    return packet.startsWith('qKillSpawnedProcess') ? OK : UNSUPPORTED;
  }

  interrupt(): void {}

  close(): void {}
}
