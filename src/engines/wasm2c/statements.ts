import type { CodeOffset } from '../../read/offsets.js';
import type { CFunction, GeneratedC } from './generated-c.js';

/** The C says something other than the module does. */
export class Mismatch extends Error {}

/** Gives a `loop` code of its own, where a breakpoint on a function that opens with it can go. */
export const BEFORE_LOOP = '__asm__ volatile("nop");';

const LABEL = /^(\w+):;?$/;

/** Hands out one C function's statements in order, and records which Wasm instruction took each line. */
export class Statements {
  /** By line, less the function's first. */
  readonly offsets: Uint32Array;
  /** The line of the statement that each label marks. */
  readonly labels = new Map<string, number>();
  /** The instruction that the lines taken from now on belong to. */
  owner: CodeOffset = 0;
  /** The next statement, and its line. */
  text = '';
  line: number;
  /** How many braces are open. */
  depth = 0;
  private firstUnowned: number;

  constructor(
    readonly source: GeneratedC,
    readonly definition: CFunction,
  ) {
    this.offsets = new Uint32Array(definition.lastLine - definition.firstLine + 1);
    this.firstUnowned = definition.firstLine;
    this.line = definition.openingLine;
  }

  fail(line: number = this.line): never {
    throw new Mismatch(`${this.source.path}:${line} has "${this.source.text(line).slice(0, 60)}"`);
  }

  /** Preprocessor blocks go to the statement before them. */
  take(): string {
    const { source, text, definition } = this;
    if (this.line >= definition.lastLine) this.fail();
    if (text.includes('{')) this.depth++;
    if (text.includes('}')) this.depth--;
    this.text = source.text(++this.line);
    for (let open = 0; (open > 0 || this.text.startsWith('#if')) && this.line < definition.lastLine; ) {
      if (this.text.startsWith('#if')) open++;
      else if (this.text.startsWith('#endif')) open--;
      this.text = source.text(++this.line);
    }
    this.own(this.line);
    this.skipLabels();
    return text;
  }

  takeIf(prefix: string): boolean {
    const found = this.text.startsWith(prefix);
    if (found) this.take();
    return found;
  }

  expect(prefix: string): void {
    if (!this.takeIf(prefix)) this.fail();
  }

  /** Takes statements up to the first that matches, and returns the match. */
  takeThrough(pattern: RegExp): RegExpExecArray {
    for (;;) {
      const match = pattern.exec(this.take());
      if (match) return match;
    }
  }

  /** Takes statements until only `depth` braces are open. */
  closeTo(depth: number): void {
    while (this.depth > depth) this.take();
  }

  /** Takes one statement, or a group of them in braces. Returns the first that is not a brace. */
  takeGroup(): string {
    const { depth } = this;
    this.takeIf('{');
    const text = this.take();
    this.closeTo(depth);
    return text;
  }

  /** wasm2c writes the first statement of a `catch_all` on the line that ends the `catch` before it. */
  dropElse(): void {
    if (!this.text.startsWith('} else ')) this.fail();
    this.text = this.text.slice('} else '.length);
    this.depth--;
    if (LABEL.test(this.text)) this.skipLabels();
  }

  /** Gives the labels before the next statement to `owner`. GCC puts code on a label's line that a jump to it skips. */
  takeLabels(): void {
    this.own(this.line);
  }

  /** Gives the rest of the function to `owner`. */
  finish(): void {
    this.own(this.definition.lastLine + 1);
  }

  private own(end: number): void {
    const { firstLine } = this.definition;
    this.offsets.fill(this.owner, this.firstUnowned - firstLine, end - firstLine);
    this.firstUnowned = end;
  }

  private skipLabels(): void {
    const names: string[] = [];
    while (this.text === '' || (this.text.includes(':') && LABEL.test(this.text))) {
      if (this.text) names.push(this.text.slice(0, this.text.indexOf(':')));
      this.text = this.source.text(++this.line);
    }
    for (const name of names) this.labels.set(name, this.line);
  }
}
