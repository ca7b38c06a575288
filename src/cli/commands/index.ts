import type { CommandModule } from 'yargs';

/** Each handler imports what it needs when it runs, so that no command pays for another's start-up. */
export const commands = [] as CommandModule[];
