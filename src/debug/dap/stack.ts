import type { Fields, Peer } from './protocol.js';

/** What the engine's frames are called, by us or by a debugger that has no name for them. */
const ENGINE_NAME =
  /^(host::|JavaScript|wasm-to-js|\?\?|___lldb_unnamed|_*libc_start|0x|v8::|node::|uv_|Builtins_)|trampoline/;
const PAGE = 64;

/** lldb-dap 21 gives a frame without source a line of its disassembly. */
const isEngine = ({ name, line, source }: Fields): boolean =>
  (!line || source?.sourceReference > 0) && ENGINE_NAME.test(name);

/** The innermost frame stays, because it says where the thread is. */
function folded(frames: Fields[]): Fields[] {
  const runs: Fields[][] = [];
  frames.forEach((frame, level) => {
    if (level > 1 && isEngine(frame) && isEngine(frames[level - 1])) runs[runs.length - 1].push(frame);
    else runs.push([frame]);
  });
  return runs.map(([first, ...rest]) => {
    if (rest.length === 0) return first;
    return {
      id: first.id,
      name: `${rest.length + 1} frames of the engine`,
      line: 0,
      column: 0,
      presentationHint: 'subtle',
    };
  });
}

/** Answers `stackTrace` with each run of the engine's frames as one. An exhausted stack is too deep to fetch whole. */
export async function foldedStack(peer: Peer, args: Fields): Promise<Fields> {
  const { startFrame = 0, levels } = args;
  const end = levels ? startFrame + levels : Infinity;
  const frames: Fields[] = [];
  for (;;) {
    const wanted = levels ? Math.max(PAGE, end + 1 - frames.length) : 0;
    const { stackFrames } = await peer.request('stackTrace', { ...args, startFrame: frames.length, levels: wanted });
    for (const frame of stackFrames) frames.push(frame);
    const shown = folded(frames);
    const isWhole = !levels || stackFrames.length < wanted;
    if (isWhole) return { stackFrames: shown.slice(startFrame, end), totalFrames: shown.length };
    if (shown.length > end) return { stackFrames: shown.slice(startFrame, end) };
  }
}
