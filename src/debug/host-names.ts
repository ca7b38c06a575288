const MANGLED = /^_ZZ?(N?)K?(St)?/;
const NAME_LENGTH = /L?(\d+)/y;
/** An anonymous namespace, or Rust's hash. */
const NOISE = /^(_GLOBAL__N|h[\da-f]{16}$)/;

/** The scopes and name of a mangled C++ or Rust function, up to its first template argument. */
function plainName(symbol: string): string {
  const [start, nested, std] = MANGLED.exec(symbol) ?? [];
  if (!start) return symbol;
  const parts = std ? ['std'] : [];
  NAME_LENGTH.lastIndex = start.length;
  for (let length = NAME_LENGTH.exec(symbol); length; length = nested ? NAME_LENGTH.exec(symbol) : null) {
    const part = symbol.slice(NAME_LENGTH.lastIndex, NAME_LENGTH.lastIndex + Number(length[1]));
    NAME_LENGTH.lastIndex += part.length;
    if (!NOISE.test(part)) parts.push(part);
  }
  return parts.join('::') || symbol;
}

/** What a host function is called in backtraces. It is not mangled, so a breakpoint on its last part misses it. */
export function hostName(symbol: string): string {
  // GDB would decode a double underscore as Ada's dot.
  return `host::${plainName(symbol).replace(/__+/g, '_')}`;
}
