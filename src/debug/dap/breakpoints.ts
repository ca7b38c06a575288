import type { Fields } from './protocol.js';

export const BREAKPOINT_REQUESTS = [
  'setBreakpoints',
  'setFunctionBreakpoints',
  'setExceptionBreakpoints',
  'setDataBreakpoints',
];
/** Both debuggers give all these the reason `breakpoint`. */
const STOP_REASONS: Record<string, string> = {
  setExceptionBreakpoints: 'exception',
  setDataBreakpoints: 'data breakpoint',
};

/** A debugger that can take breakpoints. */
export type Send = (command: string, args: Fields) => Promise<Fields>;

/** The breakpoints of one file, or those of another kind. */
interface Group {
  command: string;
  args: Fields;
  ids: number[];
}

const keyOf = (command: string, args: Fields): string => `${command} ${args.source?.path}`;

/** The editor's breakpoints. They come before any debugger and outlast a restart, so their numbers are ours. */
export class Breakpoints {
  private readonly groups = new Map<string, Group>();
  /** By the debugger's number. */
  private readonly ids = new Map<number, number>();
  private count = 0;
  private spell = (condition: string): string => condition;

  /** Answers one of `BREAKPOINT_REQUESTS`. */
  async set(command: string, args: Fields, send?: Send): Promise<Fields> {
    const wanted: Fields[] = args.breakpoints ?? args.filters ?? [];
    const group = {
      command,
      args: { ...args, [command === 'setExceptionBreakpoints' ? 'filters' : 'breakpoints']: wanted },
      ids: wanted.map(() => ++this.count),
    };
    this.groups.set(keyOf(command, args), group);
    if (send) return { breakpoints: await this.send(group, send) };
    return {
      breakpoints: wanted.map(({ line }, i) => ({ id: group.ids[i], verified: false, reason: 'pending', line })),
    };
  }

  /** Gives them all to a new debugger, and returns what became of them. */
  async restore(send: Send, spell: (condition: string) => string): Promise<Fields[]> {
    this.spell = spell;
    this.ids.clear();
    // Their addresses were those of the last run.
    this.groups.delete(keyOf('setDataBreakpoints', {}));
    return (await Promise.all([...this.groups.values()].map((group) => this.send(group, send)))).flat();
  }

  /** The editor's number for one of the debugger's. */
  id(own: number): number {
    if (!this.ids.has(own)) this.ids.set(own, ++this.count);
    return this.ids.get(own) as number;
  }

  /** Of a stop at the breakpoint with this number of the editor's, if it is of a special kind. */
  reasonFor(id: number | undefined): string | undefined {
    const group = [...this.groups.values()].find(({ ids }) => ids.includes(id as number));
    return group && STOP_REASONS[group.command];
  }

  private async send({ command, args, ids }: Group, send: Send): Promise<Fields[]> {
    const spelled = args.breakpoints?.map((own: Fields) => ({
      ...own,
      condition: own.condition && this.spell(own.condition),
    }));
    const { breakpoints = [] } = await send(command, { ...args, breakpoints: spelled });
    return breakpoints.map((breakpoint: Fields, i: number) => {
      if (breakpoint.id !== undefined) this.ids.set(breakpoint.id, ids[i]);
      return { ...breakpoint, id: ids[i] };
    });
  }
}
