#!/usr/bin/env node
import { createRequire } from 'node:module';
import type Yargs from 'yargs';
import { commands } from './commands/index.js';
import { exitOnError, UsageError } from './errors.js';
import { withOperands } from './operands.js';

const require = createRequire(import.meta.url);
// Its ES module breaks the help's lines in the middle of words.
const yargs: typeof Yargs = require('yargs/yargs');

let chosen: (() => unknown) | undefined;
/** After a handler has returned, yargs lays out the whole help, in case it is needed. So ours leave by a throw. */
const LEAVE = new Error();
const postponed = commands.map((command): typeof command => ({
  ...command,
  handler(argv) {
    chosen = () => command.handler(argv);
    throw LEAVE;
  },
}));

const parse = async (args: string[]): Promise<unknown> =>
  yargs(args)
    .scriptName('redwarf')
    // Left to itself, yargs would give the version of the project that installed us.
    .version(require('../../../package.json').version)
    .alias('help', 'h')
    .locale('en')
    .wrap(Math.min(process.stdout.columns || Infinity, 120))
    .parserConfiguration({ 'populate--': true, 'parse-positional-numbers': false, 'greedy-arrays': false })
    .command(postponed)
    .example('$0 debug app.wasm', 'Debug a WASI program in GDB')
    .example('$0 attach --help', "A command's options and examples")
    .epilogue('Exit codes: 0 success, 1 bad input, 2 bad command line, 3 missing tool or unsupported system.')
    .demandCommand(1, 'name a command')
    .recommendCommands()
    .strict()
    .fail((message, error) => {
      throw error ?? new UsageError(message);
    })
    .parseAsync();

/** The bundle's starter awaits it, so a command that never finishes cannot pass for a success. */
export const finished: Promise<void> = exitOnError(async () => {
  await withOperands(process.argv.slice(2), parse).catch((error) => {
    if (error !== LEAVE) throw error;
  });
  await chosen?.();
});
