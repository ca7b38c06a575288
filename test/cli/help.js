import { cliPath, output } from '../support/index.js';

export const help = (...command) => output(process.execPath, [cliPath, ...command, '--help']);

export const commandNames = () => [...new Set(help().match(/(?<=^ {2}redwarf )[a-z-]+(?= )/gm))];

/** The flags that a help text lists, with their short names. */
export const flagsIn = (text) => text.match(/(?<=^ {2})-\w, --[a-z-]+|(?<=^ {6})--[a-z-]+/gm);
