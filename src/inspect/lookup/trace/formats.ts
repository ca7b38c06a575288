/** What one line of a trace says about its frame. `docs/inspect.md` has a sample of each form. */
export interface TraceFrame {
  /** The same for all the frames of one module. Absent where the engine's words may stand for several. */
  label?: string;
  /** The name section's name for the module, or its file's. */
  moduleName?: string;
  /** The last part of the module's URL. */
  fileName?: string;
  /** V8's hash of the module's bytes. */
  hash?: number;
  index?: number;
  name?: string;
  /** As in `(i32,i64)`. */
  parameters?: string;
  offset?: number;
  /** It counts from the file unless this says otherwise. */
  offsetKind?: 'code' | 'wamr';
}

export interface ParsedFrame extends TraceFrame {
  line: number;
  format: string;
  /** It comes straight after another frame, so it stands at a call. */
  isCaller: boolean;
}

type Format = (line: string, next: string) => TraceFrame | undefined;

/** A longer line is minified code that an engine quotes, and would take the patterns too long. */
const MAX_LINE = 8192;
/** The sanitizers set this bit for JavaScript frames, and Wasmer sets all bits where it has no offset. */
const NO_OFFSET = 2 ** 31;

const numberOf = (text?: string): number | undefined => (text ? Number(text) : undefined);
const offsetOf = (text?: string): number | undefined => (Number(text) < NO_OFFSET ? Number(text) : undefined);

/** Each engine has its own spelling for a function without a name. */
function functionOf(text = ''): TraceFrame {
  const [, index] = /^(?:wasm-function\[|<wasm function |\$func|\$f|.*\.\$)?(\d+)[\]>]?$/.exec(text) ?? [];
  if (index) return { index: Number(index) };
  return /^$|^[<(](unnamed|unknown|anonymous)[>)]$|[\s,]$/.test(text) ? {} : { name: text };
}

function moduleNamed(name = ''): TraceFrame {
  return /^(<.*>)?$/.test(name) ? {} : { label: name, moduleName: name };
}

/** V8 makes up `wasm://wasm/NAME-HASH` for a module that has no URL, and DevTools shows only a URL's last part. */
function moduleAt(url: string): TraceFrame {
  // SpiderMonkey gives the place that compiled the module, which a loader does for all.
  if (/^(<anonymous>|<\?>)?$| > WebAssembly\./.test(url)) return {};
  const fileName = url.replace(/[?#].*/, '').replace(/^.*[/\\]/, '');
  const madeUp = /^wasm:\/\/wasm\/(.*)/.exec(url)?.[1] ?? (url === fileName ? url : '');
  const [, moduleName, hash] = /^(?:wasm-|(.+)-)?([\da-f]{8})$/.exec(madeUp) ?? [];
  return hash ? { label: url, moduleName, hash: Number.parseInt(hash, 16) } : { label: url, fileName };
}

/** The text before a position: V8's `at NAME (URL`, or `NAME@URL`. */
function webFrame(before: string): TraceFrame {
  const [, name, url = ''] =
    /(?:^|\s)at (?:(.*) \()?(.*)/.exec(before) ??
    /^\s*(.*?) ?@ ?(.*)/.exec(before) ??
    /^()\s*(?:.*\s)?(.*)/.exec(before) ??
    [];
  return { ...functionOf(name), ...moduleAt(url) };
}

/** The first that matches a line reads it. */
const FORMATS: Record<string, Format> = {
  // WebAssembly Web API, "Developer-Facing Display Conventions". JavaScriptCore leaves out the offset.
  web(line) {
    const found =
      /:?wasm-function\[(\d+)\]:(0x[\da-f]+)/i.exec(line) ?? /(?::|(?<=at ))wasm-function\[(\d+)\]/.exec(line);
    if (!found) return undefined;
    return { ...webFrame(line.slice(0, found.index)), index: Number(found[1]), offset: offsetOf(found[2]) };
  },
  olderSafari(line) {
    const [, module, name] = /^(?:.*\s)??(\S+)\.wasm-function\[(.*?)\](?:@\[wasm code\]|\s*$)/.exec(line) ?? [];
    return name ? { ...moduleNamed(module), ...functionOf(name) } : undefined;
  },
  // Tools that print V8's call sites themselves. A column counts from 1.
  callSite(line) {
    const [, url, column] = /(wasm:\/\/wasm\/[^\s:]+):1:(\d+)/.exec(line) ?? [];
    return url ? { ...moduleAt(url), offset: Number(column) - 1 } : undefined;
  },
  wasmer(line) {
    const found = / \(([^()]*)\[(\d+)\]:(0x[\da-f]+)\)/.exec(line);
    const name = found && /\bat (.*)/.exec(line.slice(0, found.index))?.[1];
    if (!found || !name) return undefined;
    return { ...functionOf(name), ...moduleNamed(found[1]), index: Number(found[2]), offset: offsetOf(found[3]) };
  },
  wamr(line) {
    const [, offset, name] = /(?:^|\s)#\d{2,}(?:: (0x[\da-f]+) - | (?=\S+$))(.+)/.exec(line) ?? [];
    return name ? { ...functionOf(name), offset: offsetOf(offset), offsetKind: 'wamr' } : undefined;
  },
  wasmtime(line) {
    const [, offset, module, name] =
      /\b\d+: +(0x[\da-f]+) - ([^!]*)!(.*)/i.exec(line) ?? /\b\d+: ()(<unknown>|\S+\.wasm)!(.*)/.exec(line) ?? [];
    return name === undefined ? undefined : { ...moduleNamed(module), ...functionOf(name), offset: numberOf(offset) };
  },
  sanitizer(line) {
    const [, offset, name] = /(?:^|\s)#\d+ (0x[\da-f]+)(?: in (.*?)(?:\+0x[\da-f]+ .*)?$| +\()/.exec(line) ?? [];
    if (offsetOf(offset) === undefined) return undefined;
    return { ...functionOf(name?.replace(/^(wasm-function\[\d+\]) .*/, '$1')), offset: Number(offset) };
  },
  // It prints an offset only for a module with DWARF, on a line of its own.
  wazero(line, next) {
    const value = String.raw`(?:[if](?:32|64)|v128|\w+ref|unknown)`;
    const signature = RegExp(String.raw`^\s+(\S*\..+?)(\((?:${value},?)*\))(?: ${value}| \((?:${value},?)+\))?$`);
    const [, name, parameters] = signature.exec(line) ?? [];
    if (!name || /^\s*at /.test(line)) return undefined;
    const offset = offsetOf(/^\s+(0x[\da-f]+): /.exec(next)?.[1]);
    return { ...functionOf(name), parameters, offset, offsetKind: 'code' };
  },
  devTools(line) {
    const found = /(?<=\.wasm(?:\?\S{0,200})?|[\da-f]{8}):(0x[\da-f]+)(?=[)\s]|$)/.exec(line);
    return found ? { ...webFrame(line.slice(0, found.index)), offset: Number(found[1]) } : undefined;
  },
  // The offset stands for the line's number, and names are shortened.
  firefoxConsole(line) {
    const [, url, offset] =
      /(?:^|\s)(\w+:\/\/\S+\.wasm(?:\?\S*?)?|\S+\.wasm(?=:\d+:1)|> WebAssembly\.\w+):(\d+)(?::1)?$/.exec(line) ?? [];
    return url ? { ...(url.startsWith('>') ? {} : moduleAt(url)), offset: Number(offset) } : undefined;
  },
};

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours
const COLOUR = /\x1b\[[\d;]*m/g;

const indentOf = (line: string): number => line.search(/\S|$/);

/** The Wasm frames among a trace's lines. */
export function parseFrames(texts: string[]): ParsedFrame[] {
  const lines = texts.map((text) => (text.length > MAX_LINE ? '' : text.replace(COLOUR, '').trimEnd()));
  const frames: ParsedFrame[] = [];
  for (const [line, text] of lines.entries()) {
    for (const [format, read] of Object.entries(FORMATS)) {
      const frame = read(text, lines[line + 1] ?? '');
      if (!frame) continue;
      const last = frames.at(-1);
      const follows =
        last?.line === line - 1 && last.format === format && indentOf(lines[last.line]) === indentOf(text);
      // DevTools repeats the top frame in an error's heading, and then all the frames.
      frames.push({ ...frame, line, format, isCaller: follows && format !== 'devTools' });
      break;
    }
  }
  return frames;
}
