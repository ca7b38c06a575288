// The ways to run a module under a debugger. Each gives a function of debugger commands and an environment.
import { join } from 'node:path';
import { clifwasm, linked } from '../cranelift/example.js';
import { cliPath, commandFile, pathWithEngine, redwarf, root, run, tempFolder, tool } from '../support/index.js';
import { launchOn } from '../support/launch.js';
import { stockDebugger } from './ask.js';

/** GDB is slow where a line has a thousand copies, and on qemu-user it single-steps to a watched change. */
const timeout = 900_000;

const IN_CHROMIUM = [join(root, 'test/hosts/in-chromium.js')];

const underRedwarf =
  (command, { debugger: { binary }, debugArgs }) =>
  (commands, env) =>
    redwarf(['debug', '--debugger', binary, ...debugArgs, '--batch', commandFile(commands), '--', ...command], {
      env,
      timeout,
    });

const SUBJECTS = {
  /** What users run. */
  redwarf(modulePath, { engine, toolchain, arch, debugger: { binary }, debugArgs }) {
    const flags = [
      ...(toolchain ? [] : ['--engine', engine]),
      '--debugger',
      binary,
      ...(arch ? ['--arch', arch] : []),
      ...debugArgs,
    ];
    const path = { PATH: pathWithEngine(toolchain === 'component' ? 'wasmtime' : engine) };
    const start = engine === 'browser' ? IN_CHROMIUM : [cliPath, 'debug'];
    return (commands, env) =>
      run(process.execPath, [...start, modulePath, ...flags, '--batch', commandFile(commands)], {
        env: { ...path, ...env },
        timeout,
      });
  },

  /** Our DWARF alone: the engine's process under the stock debugger, with no relay and no script. */
  async plain(modulePath, { engine, debugger: choice }) {
    const { program, args, env: engineEnv, commands } = await launchOn(engine, modulePath);
    const start = stockDebugger(choice, [program, ...args], commands?.[choice.kind]);
    return (batch, env) => start(batch, { ...engineEnv, ...env });
  },

  /** Wasmtime's own transform, with the settings that its manual gives for debugging. */
  wasmtime(modulePath, { debugger: choice }) {
    const flags = ['-D', 'debug-info', '-O', 'opt-level=0', '-C', 'cache=n'];
    return stockDebugger(choice, [tool('wasmtime'), 'run', ...flags, modulePath]);
  },

  /** The compiler in `examples/cranelift`. */
  'cranelift-jit': (modulePath, options) => underRedwarf([clifwasm(), 'run', modulePath], options),
  'cranelift-object': (modulePath, options) => underRedwarf([linked(modulePath, tempFolder())], options),
};

export const SUBJECT_NAMES = Object.keys(SUBJECTS);

export const subjectFor = (modulePath, options) => SUBJECTS[options.subject](modulePath, options);
