import { spawnSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { findProgram, newestVersioned } from '../../engines/shared/tools.js';
import { EnvironmentError } from '../../system/errors.js';
import { type Debugger, findDebugger } from '../find-debugger.js';

const ADVICE =
  'install GDB 14 or later, or lldb-dap (on Debian, "apt install lldb-19"), or give the path of either as "debugger"';

/** GDB's adapter came with version 14, and is written in Python. */
const hasAdapter = (gdb: string): boolean =>
  spawnSync(gdb, ['-nx', '-batch', '-ex', 'python import importlib.util as u; u.find_spec("gdb.dap").name']).status ===
  0;

/** `lldb-19` has `lldb-dap-19` beside it. */
function adapterBeside(lldb: string): string | undefined {
  if (basename(lldb).includes('lldb-dap')) return lldb;
  const beside = (path: string): string => join(dirname(path), basename(path).replace('lldb', 'lldb-dap'));
  return findProgram(beside(lldb)) ?? findProgram(beside(realpathSync(lldb)));
}

function namedAdapter(name: string): Debugger {
  const { kind, path } = findDebugger(name);
  const adapter = kind === 'lldb' ? adapterBeside(path) : hasAdapter(path) && path;
  if (!adapter) throw new EnvironmentError(`${path} has no debug adapter: ${ADVICE}`);
  return { kind, path: adapter };
}

/** The program that speaks DAP for the named debugger. With no name, GDB's if it has one, or else LLDB's. */
export function findAdapter(name?: string): Debugger {
  const lldb = findProgram('lldb-dap') ?? newestVersioned('lldb-dap');
  if (name !== undefined && !(lldb && ['lldb', 'lldb-dap'].includes(name))) return namedAdapter(name);
  const gdb = name === undefined && findProgram('gdb', hasAdapter);
  if (gdb) return { kind: 'gdb', path: gdb };
  if (lldb) return { kind: 'lldb', path: lldb };
  throw new EnvironmentError(`no debugger on PATH has a debug adapter: ${ADVICE}`);
}
