import { constants } from 'node:os';

/** The protocol has its own signal numbers: the positions in this list (GDB's `signals.def`). */
const PROTOCOL_ORDER = (
  '0 HUP INT QUIT ILL TRAP ABRT EMT FPE KILL BUS SEGV SYS PIPE ALRM TERM URG STOP TSTP CONT CHLD TTIN TTOU IO ' +
  'XCPU XFSZ VTALRM PROF WINCH LOST USR1 USR2 PWR'
).split(' ');
const UNKNOWN = 143;

const PAIRS: [protocol: number, linux: number | undefined][] = [
  ...PROTOCOL_ORDER.map((name, number): [number, number] => [
    number,
    constants.signals[`SIG${name}` as NodeJS.Signals],
  ]),
  // The real-time signals.
  [77, 32],
  ...Array.from({ length: 31 }, (_, i): [number, number] => [45 + i, 33 + i]),
  [78, 64],
];

export const toProtocolSignal = (signal: number): number => PAIRS.find((pair) => pair[1] === signal)?.[0] ?? UNKNOWN;
export const toLinuxSignal = (signal: number): number => PAIRS.find((pair) => pair[0] === signal)?.[1] ?? 0;

const { SIGINT, SIGQUIT, SIGTSTP } = constants.signals;
/** The terminal sends these to us, the debugger and the program alike. The debugger decides what they mean. */
export const KEYBOARD_SIGNALS = [SIGINT, SIGQUIT, SIGTSTP];
