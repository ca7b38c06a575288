import { describe, expect, test } from 'vitest';
import { compileWasm, fixture } from '../support/index.js';
import { answer, breakAt, debugIn, loadRustPrinters, SOURCES, survey } from './library.js';
import type { Session } from './support.js';

const RELAY = { binary: 'gdb', way: 'debug' } as const;
const GDB = { binary: 'gdb', way: 'script' } as const;
const LLDB = { binary: 'lldb', way: 'debug' } as const;
const UNUSUAL = 'debug/unusual.cpp';

type Answers = Record<string, string | RegExp>;

function expectAnswers(session: Session, answers: Answers): void {
  for (const [command, expected] of Object.entries(answers)) {
    if (typeof expected === 'string') expect.soft(answer(session, command), command).toBe(expected);
    else expect.soft(answer(session, command), command).toMatch(expected);
  }
}

/** Every value that the program prints, and then these answers. */
async function expectAllRight(setup, source: string, answers: Answers = {}, first: string[] = []) {
  const { session, right, missing, wrong } = await survey(setup, source, compileWasm(source), Object.keys(answers), {
    first,
  });
  expect(wrong).toEqual([]);
  expect(missing).toEqual([]);
  expect(right.length).toBeGreaterThan(15);
  expectAnswers(session, answers);
}

const mi = (command: string): string => `interpreter-exec mi "${command}"`;
const inInspect = (source: string): Answers => ({ [breakAt(source, 'inspect')]: /Breakpoint 2/, continue: /inspect/ });

describe('libc++', () => {
  test('in GDB under the relay', () =>
    expectAllRight(RELAY, SOURCES.cpp, {
      'p ages': 'std::map with 2 elements = {["ann"] = 221, ["bob"] = 222}',
      'p weak': /^std::weak_ptr \(use count 2, weak count 1\) = \{pointer = 0x\w+\}$/,
      'p past_names': 'end',
      'p *expired': /holds no value/,
      'p names[999]': /no such key/,
      'set print object on': '',
      'p derived': /^\{<Base> = \{_vptr\$Base = 0x\w+, first = 701\}, second = 702\}$/,
      'p *base': /^\(Derived\) \{<Base> = \{_vptr\$Base = 0x\w+, first = 701\}, second = 702\}$/,
      'p shared->id = 479': '479',
      'p *shelf.best': '{id = 479, label = "ours"}',
      ...inInspect(SOURCES.cpp),
      'bt 1': /copied=std::map with 3 elements = \{...\}, referred=std::list with 3 elements = \{...\}, maybe=std::opt/,
      [mi('-enable-pretty-printing')]: /done/,
      [mi('-var-create list * referred')]: /displayhint="array",dynamic="1",has_more="1"/,
      [mi('-var-list-children --all-values list')]: /numchild="3".*value="151".*value="152".*value="153"/,
      [mi('-var-create map * copied')]: /displayhint="map"/,
      [mi('-var-list-children --all-values map')]: /numchild="6".*value="211".*value="\\"a\\"".*value="213"/,
    }));

  test('in LLDB', () =>
    expectAllRight(LLDB, SOURCES.cpp, {
      'v weak': /^0x\w+ strong=2 weak=1 \{ pointer = 0x\w+ \}$/,
      'v shared->id': '471',
      'v *unique': /id = 451,? label = "mine"/,
      'p *expired': /holds no value/,
      'p names[999]': /no such key/,
      'p ends[0] = 149': '149',
      'v ends': 'size=3 { [0] = 149 [1] = 142 [2] = 143 }',
      ...inInspect(SOURCES.cpp),
      'bt 1': /copied=size=3, referred=size=3, maybe= Has Value=true/,
    }));
});

describe('Rust', () => {
  test("in GDB without the relay, with Rust's own printers loaded", () =>
    expectAllRight(
      GDB,
      SOURCES.rust,
      {
        'p $dynamic(object).y': '502',
        'p again': 'Rc(strong=2, weak=1) = {value = library::Point {x: 201, y: 202}, strong = 2, weak = 1}',
        'p ring': /^Rc\(strong=21, weak=0\) = \{value = library::Ring \{id: 661, (?!.*id: 661).*value = 0x/,
        ...inInspect(SOURCES.rust),
        'bt 1': /owned=Vec\(size=3\) = \{...\}/,
        'p *referred': 'BTreeMap(size=2) = {[161] = "a", [162] = "b"}',
      },
      loadRustPrinters('gdb'),
    ));

  test("in LLDB, with Rust's own formatters loaded", () =>
    expectAllRight(
      LLDB,
      SOURCES.rust,
      {
        'v low': 'Low(631)',
        'v high_bits': /^Some \{ __0 = 4294967296 \}$/,
        'v ring': /^strong=21, weak=0 \{ value = \{ id = 661 (?!.*id = 661).*value = 0x/,
        ...inInspect(SOURCES.rust),
        'bt 1': /owned=size=3, referred=0x\w+ size=2, maybe=Some\(601\)/,
      },
      loadRustPrinters('lldb'),
    ));
});

test('Zig', () => expectAllRight(RELAY, SOURCES.zig));

test.each([GDB, LLDB])('a string that the module only declares, in $binary', async (setup) => {
  const module = compileWasm('debug/declared.cpp', {
    linkFlags: ['-fno-exceptions', fixture('debug/undescribed.cpp')],
  });
  const prints = ['p word', 'p word.size()', 'p pair.words'];
  const session = await debugIn(setup, module, [breakAt('debug/declared.cpp'), 'run', ...prints]);
  expectAnswers(session, { 'p word': '"right"', 'p word.size()': '5', 'p pair.words': /"left".*"right"/ });
});

describe('containers that are damaged, cyclic, huge or unknown', () => {
  const parts = ['text', 'row', 'flags', 'ends', 'chain', 'forward', 'sorted', 'hashed', 'shared'];
  const damaged = (pattern: RegExp): Answers =>
    Object.fromEntries(['poisoned', 'ones'].flatMap((name) => parts.map((part) => [`p ${name}.${part}`, pattern])));

  async function expectSession(setup, answers: Answers) {
    const commands = [breakAt(UNUSUAL), 'run', ...Object.keys(answers)];
    expectAnswers(await debugIn(setup, compileWasm(UNUSUAL), commands), answers);
  }

  test('in GDB', () =>
    expectSession(GDB, {
      'set print elements 3': '',
      ...damaged(/^\{.*\b__\w+_ = /),
      'p itself.sorted': /__begin_node_ = /,
      'p poisoned.row.size()': /not initialized/,
      'p unknown': '{reworked = 77}',
      'p looped': /^std::list with 4 elements = \{1, 2, <its links form a cycle>/,
      'p endless.children': /^(std::vector of length 1, capacity 1 = \{(\{children = )?){2}0x\w+\}+$/,
      'p huge': 'std::vector of length 20000000, capacity 20000000 = {0x0, 0x0, 0x0...}',
      'p long_text': '"xxx"...',
      'p long_chain': 'std::forward_list with over 1000 elements = {5, 5, 5...}',
      'p long_chain.size()': /cannot be worked out/,
      'p big': /^std::map with 20000 elements = \{\[0\] = 0, /,
      'watch watched': /atchpoint 2/,
      continue: /Old value = std::optional = \{Value = 1\} New value = std::optional = \{Value = 2\}/,
    }));

  test('in LLDB', () =>
    expectSession(LLDB, {
      ...damaged(/^<[\w ]+> \{.* = /),
      'p unknown': '<it has no member __end_> { reworked = 77 }',
      'p looped': /\[1\] = 2 \[2\] = "<its links form a cycle>"/,
      'v endless.children': /^size=1 \{ \[0\] = \{ children = size=1 \{ \[0\] = 0x\w+ \} \} \}$/,
      'p huge': /^size=20000000.*\[255\] = \w+ \.\.\. \}/,
      'p long_text': /^"x{1024}"\.\.\.$/,
      'p long_chain': /^size>1000 /,
      'p no_name': /^Has Value=false/,
      'p name': /^Has Value=true \{ Value = 0x\w+ "given" \}$/,
      [`breakpoint set -l ${breakAt(UNUSUAL, 'in loop').split(':')[1]} -c "big.size() == 20002"`]: /Breakpoint 2/,
      continue: /stop reason = breakpoint 2/,
      'p n': '1',
    }));
});
