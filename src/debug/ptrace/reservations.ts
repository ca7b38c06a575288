import { readFileSync } from 'node:fs';

const WASM_PAGE = 2 ** 16;
const HOST_PAGE = 4096;
const RESERVED = 2 ** 32;

function mappings(pid: number): { start: number; end: number; access: string; name: string }[] {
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

/** Whether a linear memory starts here: whole Wasm pages, and then no access up to 4 GB, as engines reserve them. */
export function startsLinearMemory(pid: number, base: number): boolean {
  if (base < RESERVED || base % HOST_PAGE !== 0) return false;
  let usable = base;
  for (const { start, end, access } of mappings(pid)) {
    if (end <= usable) continue;
    if (start > usable) return false;
    if (access === 'rw-') usable = end;
    else return access === '---' && usable > base && (usable - base) % WASM_PAGE === 0 && end >= base + RESERVED;
  }
  return false;
}
