import type { Body, ExternalKind, WasmModule } from '../wasm/module.js';

/** Makes names distinct by numbering the later ones. */
function distinct(names: string[]): string[] {
  const taken = new Set<string>();
  return names.map((name, index) => {
    while (taken.has(name)) name += `_${index}`;
    taken.add(name);
    return name;
  });
}

/** AssemblyScript puts the file's path before each name. */
export function withoutFolders(name: string): string {
  return name.replace(/^[^<:#]*\/(?=[\w$])/, '');
}

/** Linkers write C++ names demangled. GDB finds `walk(Node*)` under `walk` only if the entry's name is that. */
export function withoutParameters(name: string): string {
  const close = name.search(/\)( const| volatile| &&?){0,3}$/);
  for (let [at, depth] = [close, 0]; at > 0; at--) {
    depth += Number(name[at] === ')') - Number(name[at] === '(');
    if (depth === 0) return name.slice(0, at);
  }
  return name;
}

/** `$loop-count` becomes `loop_count`, which a debugger's expression can name. Slots of the stack keep their names. */
function identifier(name: string): string {
  return name.replace(/\W/g, '_').replace(/^(?=\d|stack\d+$)/, '_');
}

function externalNames(module: WasmModule, kind: ExternalKind): Map<number, string> {
  const items = [...module.imports, ...module.exports.toReversed()].filter((item) => item.kind === kind);
  return new Map(items.map(({ index, name }) => [index, name]));
}

// A listing and the debug information made for it take their names from here, so that the two agree.

export function functionNames(module: WasmModule): string[] {
  const external = externalNames(module, 'function');
  return module.functionTypes.map(
    (_, index) => module.names.functions.get(index) || external.get(index) || `f${index}`,
  );
}

export function globalNames(module: WasmModule): string[] {
  const external = externalNames(module, 'global');
  const name = (index: number): string => module.names.globals.get(index) || external.get(index) || `g${index}`;
  return distinct(module.globals.map((_, index) => identifier(withoutFolders(name(index)))));
}

export function localNames(module: WasmModule, body: Body): string[] {
  const parameters = module.signature(body.index).params.length;
  const given = module.names.locals.get(body.index);
  const name = (index: number): string => given?.get(index) || `${index < parameters ? 'p' : 'l'}${index}`;
  return distinct(module.locals(body).types.map((_, index) => identifier(name(index))));
}
