/** The commands that hand what follows `--` to another program. */
const PASSING_ON = ['debug', 'wavm-compile'];

/** yargs takes no operand from behind `--`, and reads one that starts with a dash as flags. */
const asPath = (word: string): string => (/^-.|^help$/s.test(word) ? `./${word}` : word);

/**
 * Runs `parse` on a command line in which `--` ends the options (POSIX's utility syntax guideline 10). A command that
 * passes the rest on, and needs a module, takes it from there only if it has none yet.
 */
export async function withOperands(args: string[], parse: (args: string[]) => Promise<unknown>): Promise<unknown> {
  const end = args.indexOf('--');
  if (end < 0) return parse(args);
  const [before, after] = [args.slice(0, end), args.slice(end + 1)];
  if (!PASSING_ON.includes(before.find((word) => !word.startsWith('-')) ?? ''))
    return parse([...before, ...after.map(asPath)]);
  return parse(args).catch((error: Error) => {
    if (after.length === 0 || !error.message.startsWith('Not enough non-option arguments')) throw error;
    return parse([...before, asPath(after[0]), '--', ...after.slice(1)]);
  });
}
