// What the judge runs. `shell` is the command line around the program, which is "$@".
import { compileNative, compileWasm } from '../support/index.js';
import { sqliteNative, sqliteWasm } from '../support/sqlite.js';

function built(file, { flags = [], wasmFlags = [], linkFlags = [] } = {}) {
  const source = `behaviour/${file}`;
  return {
    native: () => compileNative(source, { flags }),
    wasm: () => compileWasm(source, { flags: [...flags, ...wasmFlags], linkFlags }),
  };
}

const bare = (...options) => ['-nostdlib', `-Wl,--no-entry,${options}`];
const until = (file) => `until [ -e ${file} -o -e ../status ]; do sleep 0.1; done`;
const echo = built('echo.c');

export const AWKWARD_ARGUMENTS = [
  ...['"q"', "'r'", '"', "it's", ' pad ', '', '\ttab', 'a\\', '\\"', '`id`', '$HOME', '*', '~', '<', '>x', '2>&1'],
  ...['a;b|c', '#', '%1', '--help', '--', 'é€😀'],
];

export const PROGRAMS = {
  files: built('files.c'),
  folders: built('folders.c'),
  links: built('links.c'),
  'byte names': built('byte-names.c'),
  polling: {
    ...built('polling.c'),
    hangsOn: 'wazero',
    shell: `{ ${until('ready')}; sleep 0.2; printf hello; ${until('done')}; } | "$@"`,
  },
  clocks: built('clocks.c'),
  'input from a pipe': { ...echo, shell: 'seq 20000 | "$@"' },
  'input from a file': { ...echo, env: { REWIND: '1' }, shell: 'seq 5 > input; "$@" < input' },
  'broken pipe': { ...built('broken-pipe.c'), shell: '"$@" 2>&1 >/dev/null | grep -m 1 more' },
  arguments: { ...echo, args: [...AWKWARD_ARGUMENTS, 'two\nlines'] },
  environment: { ...echo, env: { GIVEN: 'a="b" $c\né', EMPTY: '' }, shell: 'export GIVEN=old INHERITED=kept; "$@"' },
  'exit code 42': { ...echo, env: { STATUS: '42' } },
  'exit code 200': { ...echo, env: { STATUS: '200' } },
  'high pointers': built('high-pointers.c'),
  'main with argv': {
    ...built('bare-main.c', { linkFlags: bare('--export=__main_argc_argv', '--export=__wasm_call_ctors') }),
    args: ['first', 'x7'],
  },
  __main_void: built('bare-main.c', { flags: ['-DNO_ARGUMENTS'], linkFlags: bare('--export=__main_void') }),
  'shared library': built('library.cpp', {
    wasmFlags: ['-fPIC', '-fvisibility=default'],
    linkFlags: bare('--experimental-pic', '-shared'),
  }),
  threads: {
    ...built('threads.c', {
      wasmFlags: ['-matomics', '-mbulk-memory'],
      linkFlags: bare('--export=__main_void', '--import-memory', '--shared-memory', '--max-memory=1048576'),
    }),
    engines: ['node', 'portable'],
  },
  SQLite: {
    native: () => sqliteNative([], 'behaviour/database.c'),
    wasm: () => sqliteWasm('O0', 'behaviour/database.c'),
  },
};
