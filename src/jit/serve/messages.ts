// The framing of docs/serve.md: a line with a verb, a number and the sizes of the parts, and then the parts.

export interface Message {
  verb: string;
  number: number;
  parts: Buffer[];
}

const HEAD = /^[a-z]+( \d{1,10})+\r?$/;
const MAX_HEAD = 128;
const NEWLINE = 0x0a;

export function encode(verb: string, number: number, body?: Uint8Array | string): Uint8Array[] {
  const bytes = typeof body === 'string' ? Buffer.from(body) : body;
  return bytes ? [Buffer.from(`${verb} ${number} ${bytes.length}\n`), bytes] : [Buffer.from(`${verb} ${number}\n`)];
}

class Reader {
  private rest: Buffer = Buffer.alloc(0);

  constructor(private readonly chunks: AsyncIterator<Buffer>) {}

  /** Keeps only the start of a line that is too long to be a head. */
  async line(): Promise<string | undefined> {
    let text = '';
    while (await this.fill()) {
      const end = this.rest.indexOf(NEWLINE);
      const piece = this.take(end < 0 ? this.rest.length : end);
      text += piece.toString('latin1', 0, MAX_HEAD - text.length);
      if (end < 0) continue;
      this.take(1);
      return text;
    }
    return undefined;
  }

  async bytes(size: number): Promise<Buffer | undefined> {
    const pieces: Buffer[] = [];
    for (let missing = size; missing > 0; missing -= pieces[pieces.length - 1].length) {
      if (!(await this.fill())) return undefined;
      pieces.push(this.take(missing));
    }
    return Buffer.concat(pieces);
  }

  private take(most: number): Buffer {
    const piece = this.rest.subarray(0, most);
    this.rest = this.rest.subarray(piece.length);
    return piece;
  }

  private async fill(): Promise<boolean> {
    if (this.rest.length === 0) this.rest = (await this.chunks.next()).value ?? this.rest;
    return this.rest.length > 0;
  }
}

/** Gives the text of a line that is no message's head. A message that the stream's end cuts short is dropped. */
export async function* readMessages(input: AsyncIterable<Buffer>): AsyncGenerator<Message | string> {
  const reader = new Reader(input[Symbol.asyncIterator]());
  for (let line = await reader.line(); line !== undefined; line = await reader.line()) {
    if (line.length >= MAX_HEAD || !HEAD.test(line)) {
      if (line.trim() !== '') yield line;
      continue;
    }
    const [verb, number, ...sizes] = line.split(' ');
    const parts: Buffer[] = [];
    for (const size of sizes) {
      const part = await reader.bytes(Number(size));
      if (!part) return;
      parts.push(part);
    }
    yield { verb, number: Number(number), parts };
  }
}
