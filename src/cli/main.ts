#!/usr/bin/env node
import yargs from 'yargs';
import { hideBin } from 'yargs/helpers';
import { commands } from './commands/index.js';
import { exitOnError, UsageError } from './errors.js';

await exitOnError(() =>
  yargs(hideBin(process.argv))
    .scriptName('redwarf')
    .parserConfiguration({ 'populate--': true, 'parse-positional-numbers': false, 'greedy-arrays': false })
    .command(commands)
    .demandCommand(1, 'name a command')
    .strict()
    .fail((message, error) => {
      throw error ?? new UsageError(message);
    })
    .parseAsync(),
);
