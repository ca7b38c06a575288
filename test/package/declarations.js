// Reads the built `.d.ts` files, which the compiler lays out with each declaration starting at the left margin.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const DECLARATION = /^(?:export )?(?:declare )?(?:interface|type|class|function|const) (\w+)/;
const COMMENT = /^ *(\/\*\*.*?\*\/|#private;)\n/gms;
/** The wording of a message may change. */
const PROSE = /: (['"])\w+,? .*\1;/g;
const LINK = /^(import|export) (?:type )?(?:\{(.*)\}|\*) from '(\..*)\.js'/;

/** Each name that a file declares or imports, with its file and text, and the names that it exports. */
function readScope(file, scopes) {
  if (scopes.has(file)) return scopes.get(file);
  const scope = { names: new Map(), exports: new Set() };
  scopes.set(file, scope);
  const text = readFileSync(file, 'utf8').replace(COMMENT, '').replace(PROSE, ': string;');
  for (const statement of text.split(/^(?=[a-z])/m)) {
    const [, declared] = DECLARATION.exec(statement) ?? [];
    const [, kind, list, path] = LINK.exec(statement) ?? [];
    const other = path && readScope(join(dirname(file), `${path}.d.ts`), scopes);
    const linked = list?.match(/\w+(?=,| $)/g) ?? other?.exports ?? [];
    for (const name of linked) scope.names.set(name, () => other.names.get(name)());
    if (kind === 'export') for (const name of linked) scope.exports.add(name);
    if (!declared) continue;
    const declaration = { scope, text: statement.replace(/^(export )?(declare )?/, '').trimEnd() };
    scope.names.set(declared, () => declaration);
    if (statement.startsWith('export')) scope.exports.add(declared);
  }
  return scope;
}

/** The names that each file exports, and the declarations of those and of all that they mention, without comments. */
export function publicDeclarations(files) {
  const scopes = new Map();
  const entries = files.map((file) => readScope(file, scopes));
  const found = new Set(entries.flatMap(({ names, exports }) => [...exports].map((name) => names.get(name)())));
  for (const { scope, text } of found) {
    for (const word of text.match(/\b[A-Z]\w+/g) ?? []) if (scope.names.has(word)) found.add(scope.names.get(word)());
  }
  return {
    exports: entries.map(({ exports }) => [...exports].sort()),
    declarations: [...found].map(({ text }) => text).sort(),
  };
}
