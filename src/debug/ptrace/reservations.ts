import { readFileSync } from 'node:fs';

export function mappings(pid: number): { start: number; end: number; access: string; name: string }[] {
  const lines = readFileSync(`/proc/${pid}/maps`, 'latin1').matchAll(/^(\w+)-(\w+) (...)\S*(?: \S+){3} *(.*)$/gm);
  return Array.from(lines, ([, start, end, access, name]) => ({
    start: Number(`0x${start}`),
    end: Number(`0x${end}`),
    access,
    name,
  }));
}

/** Where `malloc` has its first arena. */
export const heapOf = (pid: number): { start: number; end: number }[] =>
  mappings(pid).filter(({ name }) => name === '[heap]');
