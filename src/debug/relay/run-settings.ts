import { isUtf8 } from 'node:buffer';
import type { Launch } from '../../engines/engine.js';
import { shellWord } from '../shell.js';
import { fromHex, OK } from './packets.js';

/** A shell command that ends in `exec`, and its environment. */
export interface ShellCommand {
  script: string;
  env: Record<string, string | undefined>;
  randomize: boolean;
}

const PLAIN_WORD = /^[\w@%+=:,./-]+$/;
const REDIRECTION = /^([012]?(?:>>|<|>))(.*)$/s;

/** GDB splits `run < in.txt` into words and drops the quotes, so redirections are known by their look. */
function shellWords(words: string[]): string[] {
  return words.map((word) => {
    const [, operator, target] = REDIRECTION.exec(word) ?? [];
    if (!operator) return shellWord(word);
    return /^(&[012])?$/.test(target) ? word : operator + shellWord(target);
  });
}

/** GDB sends bytes, which need not be UTF-8. They are kept one to a character until the shell gets them. */
export const bytesFromHex = (hex: string): string => Buffer.from(hex, 'hex').toString('latin1');
const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
const wordsOf = (vRun: string): string[] => vRun.split(';').slice(2).map(bytesFromHex);

/** A script as text. The shell itself makes the bytes that text cannot carry. */
export function scriptText(script: string): string {
  const bytes = Buffer.from(script, 'latin1');
  if (isUtf8(bytes)) return bytes.toString();
  const escaped = script.replace(/[\\%\x80-\xff]/g, (char) => `\\${char.charCodeAt(0).toString(8).padStart(3, '0')}`);
  return `eval "$(printf ${shellWord(escaped)})"`;
}

/** What GDB says about the next run: `set environment`, `set cwd`, `set disable-randomization` and the arguments. */
export class RunSettings {
  static readonly features = [
    ...['QEnvironmentReset+', 'QEnvironmentHexEncoded+', 'QEnvironmentUnset+'],
    ...['QSetWorkingDir+', 'QDisableRandomization+'],
  ];

  private changes: Record<string, string | undefined> = {};
  private folder = '';
  private randomize = false;
  private argumentsAreShellText = false;

  /** `givenArgs` are the guest's arguments on redwarf's command line. */
  constructor(
    private readonly launch: Launch,
    private readonly givenArgs: string[],
  ) {}

  /** The features to announce, given GDB's `qSupported` packet. GDB 17 can send the arguments as they were typed. */
  negotiate(packet: string): string[] {
    this.argumentsAreShellText = packet.includes('single-inf-arg+');
    return [...RunSettings.features, ...(this.argumentsAreShellText ? ['single-inf-arg+'] : [])];
  }

  /** The reply, if the packet is one of ours. */
  accept(packet: string): string | undefined {
    const [name, value = ''] = packet.split(':');
    if (name === 'QEnvironmentReset') this.changes = {};
    else if (name === 'QEnvironmentUnset') this.changes[fromHex(value)] = undefined;
    else if (name === 'QEnvironmentHexEncoded') {
      const [variable, text] = fromHex(value).split(/=(.*)/s);
      this.changes[variable] = text;
    } else if (name === 'QSetWorkingDir') this.folder = bytesFromHex(value);
    else if (name === 'QDisableRandomization') this.randomize = value === '0';
    else return undefined;
    return OK;
  }

  /** What a `vRun` packet starts. `prefix` goes before the engine's program. */
  command(packet: string, prefix: string[] = []): ShellCommand {
    return this.commandWith(prefix, this.launch.args, this.guestWords(wordsOf(packet)));
  }

  /** What `run` would start now, with other `args` for the engine. */
  standbyCommand(args: string[]): ShellCommand {
    return this.commandWith([], args, this.givenArgs.map(asBytes).map(shellWord));
  }

  /** Whether a `vRun` packet asks for nothing but what redwarf's command line did. */
  isAsGiven(packet: string): boolean {
    if (Object.keys(this.changes).length > 0 || this.folder || this.randomize || this.launch.redirections) return false;
    const words = wordsOf(packet);
    if (!this.argumentsAreShellText) return this.areGiven(words);
    return this.givenArgs.every((word) => PLAIN_WORD.test(word)) && words.join(' ') === this.givenArgs.join(' ');
  }

  private commandWith(prefix: string[], args: string[], guestWords: string[]): ShellCommand {
    const { program, env, redirections = '' } = this.launch;
    const words = [...prefix, program, ...args].map(asBytes).map(shellWord);
    const enter = this.folder ? `cd ${shellWord(this.folder)} && ` : '';
    return {
      script: scriptText(`${enter}exec ${asBytes(redirections)} ${[...words, ...guestWords].join(' ')}`),
      env: { ...process.env, ...env, ...this.changes },
      randomize: this.randomize,
    };
  }

  private guestWords(words: string[]): string[] {
    if (this.argumentsAreShellText) return words;
    return this.areGiven(words) ? words.map(shellWord) : shellWords(words);
  }

  private areGiven(words: string[]): boolean {
    return words.length === this.givenArgs.length && words.every((word, i) => word === asBytes(this.givenArgs[i]));
  }
}
