// One check for each row of docs/features.md. The checks of a program run in one session, in this order.

type Commands = string | string[];

export interface Check {
  /** How its row starts. A check without one only moves the program on. */
  row?: string;
  gdb: Commands;
  /** The same as in GDB, unless given. */
  lldb?: Commands;
  right?: RegExp;
  /** What is shown in place of the right answer, and misleads nobody. */
  raw?: RegExp;
  /** It needs a live process. */
  runs?: boolean;
}

/** The last thing printed is this value. */
const is = (value: string): RegExp => new RegExp(`(= |\\) )(${value})$`);
const TRUE = is('1|true');

const runTo = (place: string): Check => ({
  gdb: ['delete', `break ${place}`, 'continue'],
  lldb: ['breakpoint delete --force', 'watchpoint delete --force', `b ${place}`, 'continue'],
  runs: true,
});

const C: Check[] = [
  {
    row: 'Breakpoints and backtraces',
    gdb: 'bt 2',
    right: /#0.* main.* at .*pointers.c:63|#0.*`main at pointers.c:63/,
  },
  { row: 'Globals, statics and thread-locals', gdb: 'p total + per_thread', right: is('111') },
  { row: 'A pointer variable', gdb: 'p *px + p->v + inside[1] + (px == &x)', right: is('50') },
  { row: 'A pointer in memory, to a struct', gdb: 'p q->next->next->v', right: is('3') },
  { row: 'A pointer in memory, to a scalar', gdb: 'p **pp', right: is('7'), raw: is('\\{__value = 7\\}') },
  { row: 'Arithmetic on it', gdb: 'p p->count[2] + 1', right: is('31'), raw: /no component named operator/ },
  {
    row: 'A slice of it',
    gdb: 'p *p->count@2',
    lldb: 'parray 2 p->count',
    right: /\{10, 20\}|= 10\s+\[1\] = 20/,
    raw: /\{__value = 10\}, \{__value = 20\}/,
  },
  { row: 'Null', gdb: 'p third.next == 0', right: TRUE },
  { row: 'A variable against a member', gdb: 'p p == q->next', right: TRUE },
  { row: 'Their difference', gdb: 'p inside - p->count', right: is('2') },
  { row: 'Bytes at a variable', gdb: 'x/4xb p', right: /:\s+0x02\s+0x00/ },
  { row: 'Bytes at a member', gdb: 'x/4xb q->next', right: /:\s+0x02\s+0x00/ },
  {
    row: '`char *` in a struct or an array',
    gdb: ['p q->name', 'p words'],
    right: /"first".*"zero"/s,
    raw: /0x4\w\w\b|__guest = /,
  },
  { row: 'Function pointers by name', gdb: 'p q->apply', right: /twice/, raw: /0x1$|__guest = 1/ },
  { row: 'A guest address, by a cast', gdb: 'p *(int *)logged', right: is('2'), runs: true },
  { row: 'A guest address, by the array', gdb: 'p *(int *)&__wasm_memory[logged]', right: is('2') },
  { row: 'A member cast to a built-in type', gdb: 'p *(int *)q->next', right: is('2') },
  { row: 'Comparing such casts', gdb: 'p (int *)q->next == (int *)p', right: TRUE },
  { row: 'A cast to a pointer to a pointer', gdb: 'p *(int **)&p->count == a', right: TRUE },
  { row: 'The size of a pointer variable', gdb: 'p sizeof(p)', right: is('4') },
  {
    row: 'Conditions',
    gdb: ['delete', 'break pointers.c:31 if p->next->v == 3', 'continue', 'p p->v'],
    lldb: [
      'breakpoint delete --force',
      "breakpoint set -f pointers.c -l 31 -c 'p->next->v == 3'",
      'continue',
      'p p->v',
    ],
    right: is('2'),
    runs: true,
  },
  {
    row: '`char *` as a variable',
    gdb: ['p label', 'bt 1'],
    right: /"(first|middle)".*label=.*"(first|middle)"/s,
    runs: true,
  },
  {
    row: 'Watchpoints',
    gdb: ['delete', 'break pointers.c:67', 'up', 'watch q->next->v', 'continue'],
    lldb: ['breakpoint delete --force', 'b pointers.c:67', 'up', 'watchpoint set variable q->next->v', 'continue'],
    right: /old value.{2,3}2\s+new value.{2,3}50/i,
    runs: true,
  },
  runTo('pointers.c:43'),
  {
    row: 'Scalars, structs, unions',
    gdb: ['p number.real', 'p packed.signed_part', 'p colour', 'p huge', 'p vector', 'p varying[2]', 'p swapped.first'],
    right: /1\.5.*-3.*GREEN.*1267650600228229401496703205376.*1, 2, 3, 4.* 4\n.* 2$/s,
    runs: true,
  },
  runTo('wide'),
  {
    row: 'A number as [the result]',
    gdb: 'finish',
    right: /3298534883328/,
    raw: /^(?!.*(Value returned is|Return value))/s,
    runs: true,
  },
  { row: 'Assigning through a pointer', gdb: ['up', 'p p->v = 7', 'p middle.v'], right: is('7'), runs: true },
  { row: 'Assigning to a member pointer', gdb: ['p q->next = &third', 'p q->next->v'], right: is('3'), runs: true },
  { row: 'Assigning to a pointer variable', gdb: ['p p = q', 'p p->v'], right: is('1'), runs: true },
  { row: 'A function pointer against', gdb: 'p q->apply == twice', right: TRUE, runs: true },
  { row: '[Calls]', gdb: 'p twice(21)', lldb: 'expression twice(21)', right: is('42'), runs: true },
];

const CPP: Check[] = [
  { row: 'Static members', gdb: 'p zoo::Counted::made', right: is('2') },
  { row: 'Virtual bases', gdb: 'p dog', right: /name = /, raw: /pace = 3/ },
  {
    row: 'Dynamic types',
    gdb: ['set print object on', 'p *counted'],
    lldb: 'v *counted',
    right: /zoo::Dog.*tricks = 2/s,
    raw: /serial = 1/,
  },
  {
    row: '`std::string`, `std::vector`',
    gdb: 'p records',
    right: /"first".*4.*5.*"second"/s,
    raw: /__begin_|size=0 \{\}$/,
  },
  { row: 'Methods of containers', gdb: 'p unique->marks.size() + records[0].marks[1]', right: is('7') },
  { row: 'A method through a member pointer', gdb: 'p holder.row->size()', right: is('3'), raw: /Couldn't find/ },
  runTo('zoo::Dog::legs'),
  { row: '`this`, bare members', gdb: 'p this->tricks + pace', right: is('5'), runs: true },
  runTo('objects.cpp:52'),
  { row: 'Lambdas', gdb: 'p offset + n', right: is('6'), runs: true },
];

const RUST: Check[] = [
  { row: 'Rust: `Box`', gdb: 'p *boxed', right: is('41') },
  { row: 'Rust: enums', gdb: 'p shape', right: /width(:| =) 3, height(:| =) 4/ },
  {
    row: 'Rust: `&str`',
    gdb: ['p text', 'p entries'],
    right: /"borrowed".*"owner".*7.*8/s,
    raw: /data_ptr|len(:| =) 1/,
  },
  { row: 'Rust: `Option<i32>`', gdb: 'p maybe', right: /Some\(601\)/, raw: /\$variants\$/ },
  { row: "Rust: a trait object's", gdb: 'p object', right: /width(:| =) 3/, raw: /vtable/ },
  { row: 'Rust: `*object`', gdb: 'p *object', right: /width(:| =) 3/ },
  { row: 'Rust: new values', gdb: 'p &part[0..1]', right: /\b20\b/, raw: /requires|may-call|malloc/ },
];

export const PROGRAMS = [
  { source: 'debug/pointers.c', stop: 'pointers.c:63', checks: C },
  { source: 'debug/objects.cpp', stop: 'objects.cpp:54', checks: CPP },
  { source: 'debug/owned.rs', stop: 'owned.rs:25', checks: RUST },
];
