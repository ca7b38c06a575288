// What GDB shows of pointers, objects and containers on the Node engine, with and without the relay.
import { beforeAll, describe, expect, test } from 'vitest';
import { debugWasm, type Session } from './support.js';

const OBJECTS = {
  'print brief': '"hi"',
  'print lengthy': '"a string that is too long to be kept inline"',
  'print wide': 'L"wide é"',
  'print view': '"string"',
  'print nothing': 'std::vector of length 0, capacity 0',
  'print bits': 'std::vector<bool> of length 3 = {true, false, true}',
  'print records[0]': '{title = "first", marks = std::vector of length 2, capacity 2 = {4, 5}}',
  'print records[0].marks.back() + numbers.size()': '8',
  'print lengthy[2]': "115 's'",
  'print $dynamic(counted).tricks': '2',
  'print -object on -- $dynamic(caged).held': '9',
};

const OWNED = {
  'print text': '"borrowed"',
  'print part': '&[i32](size=2) = {20, 30}',
  'print owned': '"ünïcode"',
  'print nothing': 'Vec(size=0)',
  'print boxed_text': '"boxed"',
  'print entries': 'Vec(size=1) = {owned::Entry {label: "label", owner: "owner", scores: Vec(size=2) = {7, 8}}}',
};

const UNICODE = { env: { LC_ALL: 'C.UTF-8' } };

function values({ said }: Session, commands) {
  return Object.fromEntries(commands.map((command) => [command, said(command).replace(/^\$\d+ = /, '')]));
}

describe.each([
  ['gdb', []],
  ['gdb', ['--no-relay']],
  ['gdb18', []],
])('%s %j', (binary, flags) => {
  test('libc++ containers and dynamic types', () => {
    const more = [
      'print numbers[3]',
      'set var numbers[0] = 11',
      'print numbers',
      'set print object on',
      'print *named',
    ];
    const commands = ['break objects.cpp:55', 'run', ...Object.keys(OBJECTS), ...more];
    const session = debugWasm('debug/objects.cpp', commands, { binary, flags, ...UNICODE });
    expect(values(session, Object.keys(OBJECTS))).toEqual(OBJECTS);
    expect(session.said('print numbers[3]')).toContain('index 3 is out of range');
    expect(session.said('print numbers')).toContain('{11, 2, 3}');
    expect(session.said('print *named')).toMatch(/= \(zoo::Dog\) .*"rex".*tricks = 2}$/);
  });

  test("Rust's strings and vectors", () => {
    const commands = ['break owned.rs:25', 'run', ...Object.keys(OWNED)];
    const session = debugWasm('debug/owned.rs', commands, { binary, flags, ...UNICODE });
    expect(values(session, Object.keys(OWNED))).toEqual(OWNED);
  });
});

describe.each(['gdb', 'gdb18'])('pointers under the relay in %s', (binary) => {
  const POINTERS = {
    'print p == q->next': '1',
    'print &x == px': '1',
    'print q->next->count[2]': '30',
    'print *inside@2': '{30, 40}',
    'print q->apply': '(int (*)(int)) 0x1 <twice>',
    'print *none': 'Cannot access memory at address 0x0',
  };
  let session: Session;
  beforeAll(() => {
    const commands = [
      ...['break pointers.c:63', 'run', ...Object.keys(POINTERS), 'print q', 'info sharedlibrary'],
      ...['watch q->next->v', 'continue', 'delete', 'break pointers.c:52', 'continue', 'print low', 'print high'],
      'continue',
    ];
    session = debugWasm('debug/pointers.c', commands, { binary });
  });

  test('mix freely, and are the numbers that the program prints', () => {
    expect(values(session, Object.keys(POINTERS))).toEqual(POINTERS);
    expect(session.said('continue')).toContain(`q is at ${session.said('print q').split(' ').at(-1)}\n`);
    expect(session.said('continue')).toContain('Old value = 2\nNew value = 50');
  });

  test("reach memory that has grown over Node's own addresses", () => {
    expect(session.said('print low')).toMatch(/ "low"$/);
    expect(session.said('print high')).toMatch(/ "high"$/);
    expect(session.said('continue', 2)).toMatch(/^v=50 next=50 x=14\n.*exited normally/);
  });

  test("leave the host's libraries in sight", () => {
    expect(session.said('info sharedlibrary')).toContain('libc.so');
    expect(session.stdout).not.toMatch(/warning/);
  });
});

test.each(['gdb', 'gdb18'])("a cast to one of %s's own 8-byte pointer types", (binary) => {
  const CASTS = {
    'print *(int *)p': '2',
    'print ((short *)q->next)[0]': '2',
    'print *(int *)(long)&x': '7',
    // With -1 beside the pointer, a read of one byte looks much like the announcement of a memory.
    'print *(int *)((long)&p + 4) = -1': '-1',
    'print *(unsigned char *)p': "2 '\\002'",
  };
  const setup = ['break pointers.c:63', 'run'];
  const more = ['print p', 'print (void *)p', 'print *(int *)none', 'print $sp', 'print/x (long)$sp'];
  const session = debugWasm('debug/pointers.c', [...setup, ...Object.keys(CASTS), ...more], { binary });
  expect(values(session, Object.keys(CASTS))).toEqual(CASTS);
  const address = (command) => /0x\w+$/.exec(session.said(command))[0];
  expect(address('print (void *)p')).toBe(address('print p'));
  expect(address('print $sp')).toBe(address('print/x (long)$sp'));
  expect(session.said('print *(int *)none')).toContain('Cannot access memory');
});

test('a watchpoint through such a cast fires', () => {
  const commands = ['break pointers.c:63', 'run', 'watch *(int *)p', 'continue'];
  expect(debugWasm('debug/pointers.c', commands).said('continue')).toMatch(/Old value = 2\nNew value = 50/);
});
