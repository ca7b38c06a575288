// Stock Wasmtime loads what `attach` wrote, and registers it with the debugger.
import { describe, test } from 'vitest';
import { aarch64, python } from './hosts.js';
import { checkScenario, SCENARIOS } from './scenarios.js';
import { checkComponent, checkLldbSession, checkSession, checkUnwinding } from './sessions.js';

const HOSTS = [
  ...['plain', 'debug-info'].flatMap((route) => [python(29, route), python(51, route)]),
  ...[python(45, 'winch'), python(51, 'winch'), aarch64('winch'), aarch64('debug-info')],
];

describe.each(HOSTS)('$name', (host) => {
  test('GDB shows the source, and the machine code is unchanged', () => checkSession(host));
  test('unwinding is right at every instruction', () => checkUnwinding(host));
});

test('unwinding needs no .eh_frame', () => checkUnwinding(python(51, 'plain', ['--no-unwind-info'])));

test('LLDB shows the source', () => checkLldbSession(python(51, 'winch')));

test.each([45, 51])('Wasmtime %i: every core module of a component is covered', (version) =>
  checkComponent(python(version, 'winch', ['--component']), { invoke: ['work', '2'] }),
);

test.each(SCENARIOS)("Wasmtime's scenario $name", (scenario) => checkScenario(python(51, 'winch'), scenario));
