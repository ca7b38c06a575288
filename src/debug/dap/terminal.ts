// A C library holds its output back unless that goes to a terminal, and a user who steps over `printf` expects the line.
import { closeSync, constants, openSync, readSync } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { ReadStream } from 'node:tty';
import { bind } from '../../jit/native.js';

const { O_RDONLY, O_WRONLY, O_NOCTTY, O_NONBLOCK } = constants;
const TERMIOS_SIZE = 60;

/** A pseudo-terminal that passes output on as it is. */
export class OutputTerminal {
  /** The end to write to. */
  readonly descriptor: number;
  private readonly master = openSync('/dev/ptmx', O_RDONLY | O_NOCTTY | O_NONBLOCK);
  private readonly decoder = new StringDecoder();
  private readonly stream: ReadStream;

  constructor(private readonly onText: (text: string) => void) {
    bind('int unlockpt(int)')(this.master);
    this.descriptor = openSync(String(bind('const char *ptsname(int)')(this.master)), O_WRONLY | O_NOCTTY);
    // With every flag clear, no line end is changed.
    bind('int tcsetattr(int, int, void *)')(this.descriptor, 0, Buffer.alloc(TERMIOS_SIZE));
    this.stream = new ReadStream(this.master).on('data', (bytes: Buffer) => onText(this.decoder.write(bytes)));
  }

  /** Passes on all that has been written. The kernel may not have told us of it yet. */
  drain(): void {
    const bytes = Buffer.alloc(4096);
    try {
      while (!this.stream.destroyed) {
        const count = readSync(this.master, bytes);
        if (count === 0) return;
        this.onText(this.decoder.write(bytes.subarray(0, count)));
      }
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error;
    }
  }

  close(): void {
    this.drain();
    this.stream.destroy();
    closeSync(this.descriptor);
  }
}
