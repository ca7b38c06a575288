import { basename, isAbsolute } from 'node:path';
import { tool } from '../support/index.js';
import { askDebugger, guidedJob, nativeAnswers } from './ask.js';
import { judge } from './judge.js';
import { moduleAnswers } from './module-answers.js';
import { directive, planFor, wasmBuild } from './programs.js';
import { subjectFor } from './subjects.js';
import { toolchainBuild } from './toolchains.js';

export const DEFAULTS = { subject: 'redwarf', engine: 'node', debugger: 'gdb', opt: 'O0', debugArgs: [] };

export function debuggerNamed(name) {
  return { kind: basename(name).includes('lldb') ? 'lldb' : 'gdb', binary: isAbsolute(name) ? name : tool(name) };
}

/**
 * Asks the native build and the subject about one program, and judges the answers.
 * `settings.module` puts another module in the place of the program's own.
 */
export async function compare(path, settings = {}) {
  const { debugger: name, ...options } = { ...DEFAULTS, ...settings };
  const choice = debuggerNamed(name);
  const { kind } = choice;
  const { everyLine } = options;
  // Variables hold garbage on some lines, and only the module's own DWARF can tell whether it is the right garbage.
  const optimized = options.opt !== 'O0' || Boolean(everyLine);
  const plan = planFor(path, { kind, optimized, everyLine });
  // Only one of the debuggers has stock printers for a library. Leaves are the same in both.
  const [printersIn] = directive(path, 'printers');
  if (printersIn && optimized) return { results: [], log: '' };
  const natives = nativeAnswers(path, plan, debuggerNamed(printersIn ?? name));
  const modulePath = options.module ?? toolchainBuild({ path }, options) ?? wasmBuild(path, options.opt);
  const job = guidedJob(plan, natives);
  const { answers, log } = askDebugger(job, kind, await subjectFor(modulePath, { ...options, debugger: choice }));
  const own = optimized ? moduleAnswers(modulePath, job, answers) : undefined;
  return { results: judge(natives, answers, own), log, modulePath };
}
