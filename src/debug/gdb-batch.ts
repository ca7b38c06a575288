/** Commands whose body is text in another language, so that nothing nests inside them. */
const OPENS_TEXT = /^(py(t|th|tho|thon)?|gu(ile)?|compile( code)?)$|^document\s/;
const OPENS_BLOCK = /^(comm(a|an|and|ands)?|define|if|while|while-stepping)(?![\w-])/;

/**
 * Splits a GDB script into its top-level commands; a block such as `commands ... end` is one.
 * GDB abandons a script at its first error, so each command has to be given on its own.
 */
export function topLevelCommands(script: string): string[][] {
  const commands: string[][] = [];
  const open: ('text' | 'block')[] = [];
  for (const line of script.replace(/\\\r?\n/g, '').split(/\r?\n/)) {
    const command = line.trim();
    if (open.length > 0) commands[commands.length - 1].push(line);
    else if (command !== '' && !command.startsWith('#')) commands.push([command]);

    if (command === 'end') open.pop();
    else if (open.at(-1) === 'text') continue;
    else if (OPENS_TEXT.test(command)) open.push('text');
    else if (OPENS_BLOCK.test(command)) open.push('block');
  }
  return commands;
}
