// Makes a native program that does nothing but pass through a module's points, in the order in which they ran. It has
// the module's rows and scopes, so a stock debugger on it shows where the module's own DWARF says that it should stop.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { output } from '../../support/index.js';

/** `rbx` walks a list of addresses. */
const NEXT = 'mov (%rbx), %eax; add $4, %rbx';
const CODE = {
  enter: `push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16; mov %rsp, %rbp; .cfi_def_cfa_register %rbp`,
  plain: '',
  call: `${NEXT}; call *%rax`,
  return: 'pop %rbp; .cfi_remember_state; .cfi_def_cfa %rsp, 8; ret; .cfi_restore_state',
};

const ABBREVIATIONS = `
  .byte 1, 0x11, 1, 0x03, 0x08, 0x25, 0x08, 0x13, 0x0b, 0x10, 0x17, 0x11, 0x01, 0x12, 0x01, 0, 0
  .byte 2, 0x2e, 1, 0x03, 0x08, 0x3f, 0x19, 0x11, 0x01, 0x12, 0x01, 0, 0
  .byte 3, 0x0b, 1, 0x55, 0x17, 0, 0
  .byte 4, 0x1d, 1, 0x03, 0x08, 0x58, 0x0f, 0x59, 0x0f, 0x55, 0x17, 0, 0
  .byte 5, 0x34, 0, 0x03, 0x08, 0, 0
  .byte 0`;

class Assembly {
  text = [];
  entries = [];
  ranges = [];
  files = new Map();

  file(path) {
    if (!this.files.has(path)) this.files.set(path, this.files.size + 1);
    return this.files.get(path);
  }

  addBody({ points, scope, start }) {
    const name = scope?.name ?? `unnamed_${start}`;
    this.text.push(`.type f${start}, @function; f${start}: .cfi_startproc`);
    for (const { id, kind, row } of points) {
      if (row) {
        const flags = `is_stmt ${+row.isStatement}${row.endsPrologue ? ' prologue_end' : ''}`;
        this.text.push(`.loc ${this.file(row.file)} ${row.line} ${row.column} ${flags}`);
      }
      // A call returns to the next point.
      const goesOn = kind === 'enter' || kind === 'plain' ? `${NEXT}; jmp *%rax` : '';
      this.text.push(`.Lp${id}: ${CODE[kind]}; ${goesOn}`);
    }
    this.text.push(`.Le${start}: .cfi_endproc; .size f${start}, . - f${start}`);
    if (!scope) return;
    this.entries.push(`.byte 2; .asciz ${JSON.stringify(name)}; .quad f${start}, .Le${start}`);
    const labelAt = (address) => {
      const point = points.find((candidate) => candidate.address >= address);
      return point ? `.Lp${point.id}` : `.Le${start}`;
    };
    this.addChildren(scope, labelAt);
  }

  addChildren({ children }, labelAt) {
    for (const child of children) {
      const labels = child.ranges.map(labelAt);
      const pairs = labels.flatMap((from, i) => (i % 2 || from === labels[i + 1] ? [] : [from, labels[i + 1]]));
      if (pairs.length === 0) continue;
      const list = `.Lr${this.ranges.length}`;
      this.ranges.push(`${list}: .quad -1, 0, ${pairs}, 0, 0`);
      const { file, line } = child.call;
      if (child.tag === 'lexical_block') this.entries.push(`.byte 3; .long ${list}`);
      else
        this.entries.push(
          `.byte 4; .asciz ${JSON.stringify(child.name)}; .uleb128 ${this.file(file)}, ${line}; .long ${list}`,
        );
      // GDB keeps a block only if it has a variable.
      if (child.hasVariables) this.entries.push('.byte 5; .asciz "variable"');
      this.addChildren(child, labelAt);
    }
    this.entries.push('.byte 0');
  }
}

/** The addresses that the program jumps to. A call's next point is reached by returning, and the host has no points. */
function jumps(order, points) {
  return order.flatMap((id, position) => {
    const before = points[order[position - 1]]?.kind;
    if (before === 'call') return points[id].kind === 'enter' ? `.Lp${id}` : 'host';
    return before === 'return' && points[id].kind !== 'enter' ? [] : `.Lp${id}`;
  });
}

/** Writes the executable `target`, in `folder`. */
export function buildReplay({ bodies, points }, order, target, folder) {
  const assembly = new Assembly();
  const ran = new Set(order.map((id) => points[id].body));
  const [described, bare] = [true, false].map((wanted) => bodies.filter(({ rows }) => rows.length > 0 === wanted));
  for (const body of described) assembly.addBody(body);
  assembly.text.push('.Lend:', '.section .text.bare, "ax"');
  for (const body of bare.filter((body) => ran.has(body))) assembly.addBody(body);
  const source = [
    ...Array.from(assembly.files, ([path, number]) => `.file ${number} ${JSON.stringify(path)}`),
    '.text; .Lstart:',
    ...assembly.text,
    `.globl _start; _start: .cfi_startproc; .cfi_undefined %rip; mov $order, %ebx; 1: ${NEXT}; call *%rax; jmp 1b`,
    '.cfi_endproc; host: .cfi_startproc; ret; .cfi_endproc',
    'finished: mov $60, %eax; xor %edi, %edi; syscall',
    '.data; order:',
    ...[...jumps(order, points), 'finished'].map((label) => `.long ${label}`),
    `.section .debug_abbrev; ${ABBREVIATIONS}`,
    '.section .debug_info; .long 2f - 1f; 1: .short 4; .long 0; .byte 8',
    '.byte 1; .asciz "replay.c", "clang version 19.1.0"; .byte 0x1d; .long 0; .quad .Lstart, .Lend',
    ...assembly.entries,
    '.byte 0; 2:',
    '.section .debug_ranges',
    ...assembly.ranges,
  ];
  writeFileSync(join(folder, 'replay.s'), `${source.join('\n')}\n`);
  output('llvm-mc', ['-filetype=obj', '-dwarf-version=4', 'replay.s', '-o', 'replay.o'], { cwd: folder });
  output('ld.lld', ['replay.o', '-o', target], { cwd: folder });
}
