import { existsSync } from 'node:fs';
import type { Machine } from '../engines/shared/machine/machine.js';
import { shippedScript } from '../engines/shared/tools.js';
import { EnvironmentError } from '../system/errors.js';
import { Guests } from './calls/guests.js';
import { serveQuestions } from './calls/questions.js';
import { overChannel } from './dap/channel.js';
import { batchStreams } from './lldb-streams.js';
import { hostFiles, type Invocation, type Plan, scratchFile } from './plan.js';
import { servePreview } from './preview.js';

const SKIP_HOST_DEBUG_FILES = [
  'settings set symbols.enable-external-lookup false',
  'settings set target.preload-symbols false',
];

const RUNS = /^\s*(?:r|run|pr\w* +la\w*)\b/m;
const INSPECTS = /^\s*(?:l|list|rbreak|source +(?:list|info)|(?:type|image|target +modules) +lookup)\b/m;

/** One word of a command that LLDB splits itself. */
export function lldbWord(text: string): string {
  if (/[\r\n]/.test(text)) throw new EnvironmentError('LLDB cannot pass on an argument with a line break: use GDB');
  return `'${text.replaceAll("'", `'"'"'`)}'`;
}

/** A setting would run what is in backticks, trim each value, and take one pair of quotes off it. */
const settingWord = (text: string): string => lldbWord(`"${text}"`).replaceAll('`', '\\`');

function batchArguments(plan: Plan): string[] {
  if (plan.batch === undefined) return [];
  const script = lldbWord(scratchFile(plan, 'batch.lldb', [plan.batch]));
  return ['--batch', '-o', `command source --stop-on-error false --stop-on-continue false ${script}`];
}

/** LLDB's `run` has a shell expand the arguments, and `run ARGS` would replace the engine's own too. */
function runCommand(engineArgs: string[], launch: string): string[] {
  // A substitution has no way to escape its separator or `%1`.
  const words = engineArgs.map(lldbWord).join(' ').replaceAll('%', "%''");
  const separator = [...'|/#\x01'].find((char) => !words.includes(char));
  return [
    'command unalias run',
    'command unalias r',
    'command regex run --help "Start the program, with these arguments if any are given."',
    `s|^$|${launch}|`,
    ['s', '(.+)', `${launch} -- ${words} %1`, ''].join(separator),
    '',
    'command alias r run',
  ];
}

/** LLDB has no hook before a command. So the preview is made at once or, at a prompt, in the background. */
async function previewSubject({ preview, launch, batch, frontEnd, scratch }: Plan): Promise<Subject> {
  if (!preview || launch.containsGuest || frontEnd) return { commands: [] };
  if (batch !== undefined && !INSPECTS.test(batch.split(RUNS)[0])) return { commands: [] };
  const script = `command script import ${lldbWord(shippedScript('redwarf_lldb_preview.py'))}`;
  if (batch !== undefined || preview.isSmall)
    return { commands: [script, ...(await preview.images()).map((path) => `target modules add ${lldbWord(path)}`)] };
  const { socket, close } = await servePreview(preview, scratch);
  return { commands: [script, `_redwarf-preview ${socket}`], close };
}

/** The commands that make the target. */
interface Subject {
  commands: string[];
  env?: Record<string, string>;
  close?: () => void;
}

const argumentsSetting = (args: string[]): string[] =>
  args.length > 0 ? [`settings set -- target.run-args ${args.map(settingWord).join(' ')}`] : [];

async function hostSubject(plan: Plan): Promise<Subject> {
  const { launch } = plan;
  const { program, writeProgram } = hostFiles(plan);
  writeProgram();
  const preview = await previewSubject(plan);
  const commands = [
    `target create ${lldbWord(program)}${program === launch.program ? '' : ` --remote-file ${lldbWord(launch.program)}`}`,
    ...argumentsSetting([...launch.args, ...plan.args]),
    ...preview.commands,
    ...runCommand(launch.args, preview.commands.length > 0 ? '_redwarf-launch' : 'process launch'),
  ];
  return { commands, env: launch.env, close: preview.close };
}

async function machineSubject(machine: Machine, plan: Plan): Promise<Subject> {
  const { serveMachine } = await import('./machine/start.js');
  const { files, socket, env, close } = await serveMachine(machine, plan, 'lldb');
  const address = `unix-connect://${socket}`;
  const commands = [
    'settings set plugin.process.gdb-remote.packet-timeout 600',
    ...(machine.isStarted ? [] : ['platform select remote-gdb-server', `platform connect ${address}`]),
    `target create ${lldbWord(files[0])}`,
    ...files.slice(1).map((file) => `target modules add ${lldbWord(file)}`),
    // The machine's code has no branches for LLDB to find.
    'settings set target.use-fast-stepping false',
    'settings set target.auto-install-main-executable false',
    ...argumentsSetting(plan.args),
    ...(machine.isStarted ? [`process connect --plugin gdb-remote ${address}`] : runCommand([], 'process launch')),
  ];
  return { commands, env, close };
}

export async function lldbInvocation(plan: Plan): Promise<Invocation> {
  const { launch, frontEnd } = plan;
  if (frontEnd && frontEnd.interpreter !== 'dap')
    throw new EnvironmentError('LLDB does not speak MI: use GDB, or redwarf dap');
  const script = shippedScript('redwarf_lldb.py');
  const subject = await (launch.machine ? machineSubject(launch.machine, plan) : hostSubject(plan));
  const questions = await serveQuestions(new Guests(plan.scratch, plan.subject), plan.scratch);
  const commands = [
    ...(plan.showHost ? [] : SKIP_HOST_DEBUG_FILES),
    ...subject.commands,
    ...(existsSync(script) ? [`command script import ${lldbWord(script)}`] : []),
    `script __import__('redwarf_session').path = '${questions.socket}'`,
    ...(plan.showHost ? [] : [`command script import ${lldbWord(shippedScript('redwarf_lldb_frames.py'))}`]),
    ...(launch.commands?.lldb ?? []),
    ...(plan.sourceCommands?.lldb ?? []),
    ...(plan.attachTo ? [`process attach --pid ${plan.attachTo}`] : []),
  ];
  const streams = plan.batch === undefined || launch.machine ? undefined : batchStreams(plan.scratch);
  const setup = scratchFile(plan, 'setup.lldb', [...commands, ...(streams?.commands ?? [])]);
  const source = `command source --silent-run true ${lldbWord(setup)}`;
  const close = (): unknown => {
    questions.close();
    return (streams?.close ?? subject.close)?.();
  };
  if (frontEnd) return overChannel({ args: [], env: subject.env, close }, [source]);
  return {
    args: ['--source-quietly', '-o', source, ...batchArguments(plan)],
    env: subject.env,
    output: streams?.output,
    close,
  };
}
