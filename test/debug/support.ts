import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { commandFile, compileWasm, gdb, lldb, redwarf, run, tempFolder, tool } from '../support/index.js';
import { launchOn } from '../support/launch.js';

const NATIVE_SESSION = join(import.meta.dirname, 'native-session.js');
const MARK = '@@ ';

/** The arguments for Node that debug a native program as `redwarf debug` debugs an engine. */
export function nativeSessionArguments(plan, binary = 'gdb') {
  return [NATIVE_SESSION, JSON.stringify({ debuggerPath: tool(binary), scratch: tempFolder("it's a "), ...plan })];
}

/** Puts a mark before each command, or before each list of lines. */
function marked(commands, binary) {
  const mark = (index) =>
    binary.includes('lldb') ? `script print('${MARK}${index}', flush=True)` : `echo \\n${MARK}${index}\\n`;
  return commands.flatMap((command, index) => [mark(index), command].flat());
}

/** `said(command)` is what a command printed; `said(command, 1)` is what it printed the second time. */
function transcript(commands, result) {
  const answers = result.stdout.split(new RegExp(`${MARK}\\d+\\n`)).slice(1);
  const said = (command, nth = 0) => answers.filter((_, index) => commands[index] === command)[nth]?.trim();
  return { ...result, said };
}

export type Session = ReturnType<typeof transcript>;

export function debugNative(plan, commands, { binary = 'gdb', ...options } = {}) {
  const batch = marked(commands, binary).join('\n');
  return transcript(commands, run(process.execPath, nativeSessionArguments({ ...plan, batch }, binary), options));
}

/** Runs `redwarf debug --batch` on a module, or on a fixture's source. */
export function debugWasm(path, commands, { binary = 'gdb', flags = [], ...options } = {}) {
  const module = path.endsWith('.wasm') ? path : compileWasm(path);
  const batch = commandFile(marked(commands, binary));
  return transcript(
    commands,
    redwarf(['debug', module, '--debugger', tool(binary), '--batch', batch, ...flags], options),
  );
}

/** As `debugWasm`, but types the commands into the console of a front end that speaks MI. */
export function debugOverMi(source, commands, { binary }) {
  const module = compileWasm(source);
  const typed = marked(commands, binary).map((command) => `-interpreter-exec console ${JSON.stringify(command)}\n`);
  const result = redwarf(['debug', module, '--debugger', tool(binary), '-i=mi'], { input: typed.join('') });
  const unescaped = (text) =>
    text.replace(/\\([0-7]{3}|.)/g, (whole, code) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : JSON.parse(`"${whole}"`),
    );
  const shown = [...result.stdout.matchAll(/^[~&]"(.*)"$/gm)].map(([, text]) => unescaped(text));
  return transcript(commands, { ...result, stdout: Buffer.from(shown.join(''), 'latin1').toString() });
}

/** The command line of an engine that runs a module. */
export async function launched(engine, modulePath) {
  const { program, args } = await launchOn(engine, modulePath);
  return [program, ...args];
}

/** Runs a stock debugger, with its errors among its output. */
export function debugPlain(commandLine, commands, { binary = 'gdb' } = {}) {
  const path = join(tempFolder(), 'output');
  const file = openSync(path, 'w');
  const [debug, setup] = binary.includes('lldb') ? [lldb, ['settings set target.preload-symbols false']] : [gdb, []];
  const result = debug([...setup, ...marked(commands, binary)], commandLine, {
    debugger: binary,
    stdio: ['ignore', file, file],
  });
  closeSync(file);
  return transcript(commands, { ...result, stdout: readFileSync(path, 'utf8') });
}

/** Runs Node on a new terminal. `until` gives the output up to a pattern. */
export function onTerminal(args, timeout = 60_000) {
  const command = [process.execPath, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
  const child = spawn(tool('script'), ['-qec', `exec ${command}`, '/dev/null'], {
    env: { ...process.env, TERM: 'dumb', SHELL: '/bin/sh' },
    timeout,
  });
  const chunks = child.stdout.setEncoding('utf8')[Symbol.asyncIterator]();
  let unread = '';
  return {
    type: (text) => child.stdin.write(text),
    close: () => child.kill(),
    async until(pattern, patience = timeout) {
      const timer = setTimeout(() => child.kill(), patience);
      while (!pattern.test(unread)) {
        const { value, done } = await chunks.next();
        if (done) clearTimeout(timer);
        if (done) throw new Error(`the session ended before ${pattern}:\n${unread}`);
        unread += value;
      }
      clearTimeout(timer);
      const { index, 0: match } = pattern.exec(unread);
      const text = unread.slice(0, index + match.length);
      unread = unread.slice(text.length);
      return text;
    },
  };
}
