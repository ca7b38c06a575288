import { Cursor } from '../cursor.js';
import { tolerate } from '../errors.js';

export interface Names {
  module?: string;
  functions: Map<number, string>;
  /** By function index, then by local index. */
  locals: Map<number, Map<number, string>>;
  globals: Map<number, string>;
  /** Why the rest of the section could not be read. */
  damage?: string;
}

const SUBSECTION = { module: 0, functions: 1, locals: 2, globals: 7 } as const;

function readMap<T>(cursor: Cursor, readValue: () => T): Map<number, T> {
  return new Map(cursor.vector((): [number, T] => [cursor.uleb(), readValue()]));
}

/** Reads the `name` custom section. Engines run modules whose names are damaged, so we keep what is readable. */
export function readNames(section: Uint8Array = new Uint8Array()): Names {
  const names: Names = { functions: new Map(), locals: new Map(), globals: new Map() };
  const cursor = new Cursor(section, 'name section');
  const readAll = (): void => {
    while (!cursor.done) {
      const id = cursor.u8();
      const part = cursor.limit(cursor.uleb());
      const nameMap = (): Map<number, string> => readMap(part, () => part.name());
      if (id === SUBSECTION.module) names.module = part.name();
      else if (id === SUBSECTION.functions) names.functions = nameMap();
      else if (id === SUBSECTION.locals) names.locals = readMap(part, nameMap);
      else if (id === SUBSECTION.globals) names.globals = nameMap();
    }
  };
  tolerate(readAll, (error) => {
    names.damage = error.message;
  });
  return names;
}
