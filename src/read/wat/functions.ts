import { Tokens } from './tokens.js';

/** The two instructions that give a body its shape, so that text and code can be checked against each other. */
export type Shape = 'else' | 'end' | 'other';

/** A function that WebAssembly text defines. */
export interface TextFunction {
  line: number;
  /** One item for each instruction, in binary order: folded operands first, and a closing parenthesis as `end`. */
  lines: number[];
  columns: number[];
  shapes: Shape[];
}

/** A list whose closing parenthesis is still to come. */
interface OpenList {
  head: string;
  line: number;
  column: number;
}

const INSTRUCTION =
  /^([a-z]\w*\.\w|(br|return|call|throw|catch|try)(_|$)|(unreachable|nop|block|loop|if|else|end|drop|select|delegate|rethrow)$)/;
const BLOCKS = new Set(['block', 'loop', 'try', 'try_table']);
const ARMS = new Set(['then', 'else', 'do', 'catch', 'catch_all']);

function add(body: TextFunction, word: string, at: { line: number; column: number }): void {
  body.lines.push(at.line);
  body.columns.push(at.column);
  body.shapes.push(word === 'else' || word === 'end' ? word : 'other');
}

/** Starts a folded instruction or one of its arms. Anything else (a type, a `try_table` clause) gives false. */
function openList(body: TextFunction, list: OpenList, parent: OpenList): boolean {
  const { head } = list;
  if (head === 'then') add(body, 'if', parent);
  else if (head.startsWith('catch') && parent.head !== 'try') return false;
  else if (head === 'delegate') parent.head = 'do';
  else if (BLOCKS.has(head) || (ARMS.has(head) && head !== 'do')) add(body, head, list);
  return ARMS.has(head) || INSTRUCTION.test(head);
}

function closeList(body: TextFunction, list: OpenList, tokens: Tokens): void {
  if (BLOCKS.has(list.head) || list.head === 'if' || list.head === 'func') add(body, 'end', tokens);
  else if (!ARMS.has(list.head)) add(body, list.head, list);
}

/** Reads from the word `func` to its closing parenthesis. An import gives nothing. */
function readFunction(tokens: Tokens): TextFunction | undefined {
  const body: TextFunction = { line: tokens.line, lines: [], columns: [], shapes: [] };
  const lists: OpenList[] = [{ head: 'func', line: tokens.line, column: tokens.column }];
  let imported = false;
  while (lists.length > 0) {
    const token = tokens.expect();
    if (token === ')') closeList(body, lists.pop() as OpenList, tokens);
    else if (token === '(') {
      const list = { head: tokens.expect(), line: tokens.line, column: tokens.column };
      imported ||= list.head === 'import';
      if (openList(body, list, lists[lists.length - 1])) lists.push(list);
      else tokens.skipList();
    } else if (INSTRUCTION.test(token)) add(body, token, tokens);
  }
  return imported ? undefined : body;
}

/** Finds where the instructions of valid WebAssembly text are. wabt parses the text, but does not tell that. */
export function* textFunctions(text: string): Generator<TextFunction> {
  const tokens = new Tokens(text);
  while (tokens.next()) {
    if (tokens.token !== '(') continue;
    const head = tokens.expect();
    if (head === 'func') {
      const body = readFunction(tokens);
      if (body) yield body;
    } else if (head !== 'module') tokens.skipList();
  }
}
