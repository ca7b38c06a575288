import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { compileNative, compileWasm, fixture, gdb, lldb, output, tempFolder } from '../../support/index.js';
import { debugOnNode, printed } from './support.js';

const ledger = compileWasm('node/ledger.c');
const nativeLedger = compileNative('node/ledger.c');
const LLDB = { flags: ['--debugger', 'lldb'] };
const commands = (text) => text.split(/; |\n +/);

/** The lines that tell of the program, without addresses, columns, module names and the function pointer. */
function story(text, pattern) {
  const lines = text.split('\n').filter((line) => pattern.test(line));
  const noise = /0x[0-9a-f]+( in)? ?|\S+`|(?<=:\d+):\d+/g;
  return lines.map((line) =>
    line
      .replace(/operation=.*amount=/, '')
      .replace(noise, '')
      .replace(/\s+/g, ' ')
      .trim(),
  );
}

describe('as on the native build', () => {
  test('GDB', () => {
    const script = commands(`break ledger.c:18; run; backtrace 2; info args; info locals; print posted; next; next
      print balance; up; print entry; print day; down; finish; delete; next; next; step; set var fee = 50; next; print net
      finish; tbreak interest; continue; next; finish; next; step; step; backtrace 3; up; print amount
      set var amount = 3; set var posted = 0; watch balance; continue; info locals; delete; continue`);
    const lines = /^(#\d|\d+\t|\w+ = |\$\d|Value returned|(Old|New) value|result )/;
    const { stdout, stderr } = gdb(script, [nativeLedger]);
    const native = story(stdout + stderr, lines);
    expect(native).toContain('Value returned is $8 = 62');
    expect(story(debugOnNode(ledger, script), lines)).toEqual(native);
  });

  test('LLDB', () => {
    const script = commands(`b ledger.c:18; run; bt 2; frame variable; p posted; next; next; p balance; up
      frame variable total day; down; finish; breakpoint delete 1; next; next; step; expression fee = 50; next; p net
      finish; tbreak interest; continue; finish; next; step; step; bt 3; up; p amount; continue`);
    const lines = /frame #|^\((int|double|long long)\)|^Return value|^result \d/;
    const native = story(lldb(script, [nativeLedger]).stdout, lines);
    expect(native.join()).toMatch(/Return value: \(double\) \$\d = 62/);
    expect(story(debugOnNode(ledger, script, LLDB), lines).sort()).toEqual(native.sort());
  });
});

describe('a trap stops at its line, with values', () => {
  const traps = compileWasm('node/traps.c');
  const LINES = { u: 7, d: 9, i: 11, m: 13 };

  test('in GDB', () => {
    const script = Object.keys(LINES).flatMap((kind) => [`run ${kind}`, 'backtrace 2', 'up', 'print witness']);
    const text = debugOnNode(traps, [...script, 'continue']);
    const frames = Array.from(
      text.matchAll(/^#0 .*fault \(kind=\d+ '(.)', zero=0\) at .*traps.c:(\d+)\n#1 .* main /gm),
    );
    expect(Object.fromEntries(frames.map(([, kind, line]) => [kind, Number(line)]))).toEqual(LINES);
    expect(printed(text)).toEqual(Array(4).fill('1234'));
    expect(text).toContain('the program trapped: memory access out of bounds');
  });

  test('in LLDB', () => {
    const text = debugOnNode(traps, ['run', 'bt 2', 'up', 'p witness', 'continue'], { ...LLDB, args: ['d'] });
    expect(text).toMatch(/#0: .*fault\(kind='d', zero=0\) at traps.c:9\b.*\n.*#1: .*main.* at traps.c:19/);
    expect(text).toContain('(int) 1234');
    expect(text).toContain('the program trapped: divide by zero');
  });
});

test('the backtrace is whole, and no value is wrong, at every instruction of a call', () => {
  const walk = `python
while True:
  frames, frame = [], gdb.newest_frame()
  while frame.name() != 'main':
    frames.append(frame.name())
    if frame.name() == 'twice' and len(frames) > 1: print('amount:', frame.read_var('amount'))
    frame = frame.older()
  print('frames:', ' < '.join(frames), frame.read_var('total'))
  if not frames and frame.find_sal().line == 37: break
  gdb.execute('stepi', to_string=True)
end`;
  const text = debugOnNode(ledger, ['break ledger.c:36', 'run', walk]);
  const seen = (label) => [...new Set(text.match(new RegExp(`^${label}: .*`, 'gm')))].sort();
  const stacks = ['', 'V8 jump table', 'post < twice', 'twice'];
  // Only older versions of V8 make indirect calls through the table.
  expect(seen('frames').filter((line) => !line.includes('table < twice'))).toEqual(
    stacks.map((stack) => `frames: ${stack} 297`),
  );
  expect(seen('amount')).toEqual(['amount: 10']);
});

test('optimized code has values on the operand stack, in callers too, and they can be set', () => {
  const module = compileWasm('node/optimized.c', { opt: 'O2' });
  expect(output('llvm-dwarfdump', ['--name=scaled', module])).toContain('DW_OP_WASM_location 0x2');
  const script = commands(`break mix; run; print seed;  next; print scaled; step; up; print scaled
    set var scaled = 50; continue`);
  const text = debugOnNode(module, script);
  expect(printed(text)).toEqual(['3', '3000009', '3000009']);
  expect(text).toContain('result 47');
});

test('SIMD, exceptions, tail calls, references and imported globals', () => {
  const script = commands(`break fail; break features.wat:36; run; up; print stack0; print half; print sum.i32x4
    print shared; print wide; print lanes.i32x4; continue; print caught; print stack0; print stack1
    set var stack0 = 1; continue`);
  const text = debugOnNode(fixture('node/features.wat'), script);
  expect(printed(text)).toEqual(['100', '0.5', '{2, 4, 6, 8}', '9', '-5', '{1, 2, 3, 4}', '7', '100', '42']);
  expect(text).toContain('exited with code 053');
});

test('a position-independent module', () => {
  const linkFlags = ['-nostdlib', '-Wl,--no-entry,--experimental-pic,-pie'];
  const module = compileWasm('node/position.c', { flags: ['-fPIC'], linkFlags });
  const script = commands(
    'break doubled; run; print table; print *cursor; print mine; print label[0]; set var n = 4; continue',
  );
  const text = debugOnNode(module, script);
  expect(printed(text)).toEqual(['{5, 6, 7}', '6', '11', "109 'm'"]);
  expect(text).toContain('exited with code 010');
});

test('each thread of a wasi-threads program has its own globals', () => {
  const text = debugOnNode(
    fixture('node/threads.wat'),
    commands('break threads.wat:7; break threads.wat:12; run; print mine; continue; print mine; continue'),
  );
  expect(printed(text)).toEqual(['20', '1']);
  expect(text).toContain('exited with code 025');
});

test('step goes through the jump table of 3,000 functions', () => {
  const source = join(tempFolder(), 'many.c');
  const functions = Array.from(
    { length: 3000 },
    (_, i) => `int f${i}(int n) {\n  return ${i ? `f${i - 1}(n + 1)` : 'n'};\n}\n`,
  );
  writeFileSync(source, `${functions.join('')}int main(void) {\n  return f2999(0) != 2999;\n}\n`);
  const module = compileWasm(source, { linkFlags: ['-Wl,-z,stack-size=1048576'] });
  const text = debugOnNode(
    module,
    commands('break f2999; break f2; run; step; continue; step; step; frame 3000; continue'),
  );
  expect(text.match(/^f\d+ \(n=\d+\)/gm)).toEqual(['f2998 (n=1)', 'f1 (n=2998)', 'f0 (n=2999)']);
  expect(text).toMatch(/#3000 .* main \(\)/);
  expect(text).toContain('exited normally');
});

test('memory64', () => {
  const linkFlags = ['-nostdlib', '-Wl,--no-entry', '-L/usr/lib/wasm32-wasi'];
  const module = compileWasm('node/position.c', { target: 'wasm64', linkFlags });
  const script = commands(
    'break doubled; run; print sizeof cursor; print *cursor; up; print local; down; set var n = 4; continue',
  );
  const text = debugOnNode(module, script);
  expect(printed(text)).toEqual(['8', '6', '17']);
  expect(text).toContain('exited with code 010');
});
