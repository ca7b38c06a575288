// Does what `redwarf debug` does, on a native program in place of an engine. Its argument is a `Plan` as JSON.
import { gdbInvocation } from '../../dist/src/debug/gdb.js';
import { lldbInvocation } from '../../dist/src/debug/lldb.js';
import { runDebugger } from '../../dist/src/debug/session.js';

const { debuggerPath, ...given } = JSON.parse(process.argv[2]);
const plan = { args: [], relay: true, guestSpace: { nullSize: 1024, wraps: false }, showHost: false, ...given };
const invocation = debuggerPath.includes('lldb') ? lldbInvocation : gdbInvocation;
process.exitCode = await runDebugger(debuggerPath, await invocation(plan), plan);
