import { InputError } from '../errors.js';

const ATOM = /(?:[^\s()";]|;(?!;)|"(?:[^"\\\n]|\\.)*")+/y;
const LINE_COMMENT = /;;[^\n]*/y;
const COMMENT_MARK = /\(;|;\)|\n/g;

/** Splits WebAssembly text into parentheses and atoms. A string is part of an atom; comments are skipped. */
export class Tokens {
  /** Empty at the end of the text. */
  token: string = '';
  /** Where the token starts in the text. */
  start: number = 0;
  line: number = 1;
  private lineStart = 0;

  constructor(private readonly text: string) {}

  get column(): number {
    return this.start - this.lineStart + 1;
  }

  fail(cause: string): never {
    throw new InputError(`WebAssembly text at line ${this.line}, column ${this.column}: ${cause}`);
  }

  next(): string {
    this.start += this.token.length;
    this.skipSpace();
    const first = this.text.charAt(this.start);
    this.token = first === '(' || first === ')' || first === '' ? first : this.match(ATOM);
    return this.token;
  }

  /** The next token, where the text may not end. */
  expect(): string {
    return this.next() || this.fail('a parenthesis is not closed');
  }

  /** Moves to the parenthesis that closes the list in which the current token lies. */
  skipList(): void {
    for (let depth = 1; ; this.expect()) {
      if (this.token === '(') depth++;
      else if (this.token === ')' && --depth === 0) return;
    }
  }

  private match(pattern: RegExp): string {
    pattern.lastIndex = this.start;
    return pattern.exec(this.text)?.[0] ?? this.fail('an unexpected character, or a string that is not closed');
  }

  private skipSpace(): void {
    for (const text = this.text; ; ) {
      const char = text[this.start];
      if (char === ' ' || char === '\t' || char === '\r') this.start++;
      else if (char === '\n') this.startLine(++this.start);
      else if (text.startsWith(';;', this.start)) this.start += this.match(LINE_COMMENT).length;
      else if (text.startsWith('(;', this.start)) this.skipBlockComment();
      else return;
    }
  }

  private skipBlockComment(): void {
    COMMENT_MARK.lastIndex = this.start;
    let depth = 0;
    do {
      const mark = COMMENT_MARK.exec(this.text)?.[0] ?? this.fail('a comment is not closed');
      if (mark === '\n') this.startLine(COMMENT_MARK.lastIndex);
      else depth += mark === '(;' ? 1 : -1;
    } while (depth > 0);
    this.start = COMMENT_MARK.lastIndex;
  }

  private startLine(at: number): void {
    this.line++;
    this.lineStart = at;
  }
}
