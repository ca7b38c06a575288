import { fromHex, OK } from '../relay/packets.js';
import { bytesFromHex, type ShellCommand, scriptText } from '../relay/run-settings.js';
import { shellWord } from '../shell.js';
import { SERVER_VARIABLE } from './start.js';

const REDIRECTIONS: Record<string, string> = { QSetSTDIN: '<', QSetSTDOUT: '>', QSetSTDERR: '2>' };

/** What LLDB says about the next run ("GDB Remote Protocol Extensions" in its manual). Unlike GDB, it says all. */
export class LaunchSettings {
  private readonly env: Record<string, string> = {};
  private readonly redirections: string[] = [];
  private folder = '';

  /** `onErrorStream` hears the path of the program's. */
  constructor(private readonly onErrorStream: (path: string) => void) {}

  negotiate(): string[] {
    return [];
  }

  /** The reply, if the packet is one of ours. */
  accept(packet: string): string | undefined {
    const [name, value = ''] = packet.split(/:(.*)/s);
    if (name === 'QEnvironment' || name === 'QEnvironmentHexEncoded') {
      const [variable, text] = (name === 'QEnvironment' ? value : fromHex(value)).split(/=(.*)/s);
      if (variable !== SERVER_VARIABLE) this.env[variable] = text;
    } else if (name === 'QSetWorkingDir') this.folder = bytesFromHex(value);
    else if (name in REDIRECTIONS) this.redirections.push(REDIRECTIONS[name] + shellWord(bytesFromHex(value)));
    else if (name !== 'QSetDisableASLR') return undefined;
    if (name === 'QSetSTDERR') this.onErrorStream(fromHex(value));
    return OK;
  }

  /** What a `vRun` packet starts. */
  command(packet: string): ShellCommand {
    const words = packet.split(';').slice(1).map(bytesFromHex).map(shellWord);
    const enter = this.folder ? `cd ${shellWord(this.folder)} && ` : '';
    const script = scriptText(`${enter}exec ${[...this.redirections, ...words].join(' ')}`);
    // LLDB keeps what it has read by address alone, so the processes' stacks must not lie at the same ones.
    return { script, env: this.env, randomize: true };
  }
}
