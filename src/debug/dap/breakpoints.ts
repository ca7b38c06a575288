import type { Fields, Peer } from './protocol.js';

export const BREAKPOINT_REQUESTS = ['setBreakpoints', 'setFunctionBreakpoints'];

/** The breakpoints of one file, or those on functions. */
interface Group {
  command: string;
  args: Fields;
  ids: number[];
}

/** The editor's breakpoints. They come before any debugger and outlast a restart, so their numbers are ours. */
export class Breakpoints {
  private readonly groups = new Map<string, Group>();
  /** By the debugger's number. */
  private readonly ids = new Map<number, number>();
  private count = 0;
  private spell = (condition: string): string => condition;

  /** Answers one of `BREAKPOINT_REQUESTS`. */
  async set(command: string, args: Fields, peer?: Peer): Promise<Fields> {
    const wanted: Fields[] = args.breakpoints ?? [];
    const group = { command, args: { ...args, breakpoints: wanted }, ids: wanted.map(() => ++this.count) };
    this.groups.set(`${command} ${args.source?.path}`, group);
    if (peer) return { breakpoints: await this.send(group, peer) };
    return {
      breakpoints: wanted.map(({ line }, i) => ({ id: group.ids[i], verified: false, reason: 'pending', line })),
    };
  }

  /** Gives them all to a new debugger, and returns what became of them. */
  async restore(peer: Peer, spell: (condition: string) => string): Promise<Fields[]> {
    this.spell = spell;
    this.ids.clear();
    return (await Promise.all([...this.groups.values()].map((group) => this.send(group, peer)))).flat();
  }

  /** The editor's number for one of the debugger's. */
  id(own: number): number {
    if (!this.ids.has(own)) this.ids.set(own, ++this.count);
    return this.ids.get(own) as number;
  }

  private async send({ command, args, ids }: Group, peer: Peer): Promise<Fields[]> {
    const spelled = args.breakpoints.map((own: Fields) => ({
      ...own,
      condition: own.condition && this.spell(own.condition),
    }));
    const { breakpoints = [] } = await peer.request(command, { ...args, breakpoints: spelled });
    return breakpoints.map((breakpoint: Fields, i: number) => {
      if (breakpoint.id !== undefined) this.ids.set(breakpoint.id, ids[i]);
      return { ...breakpoint, id: ids[i] };
    });
  }
}
