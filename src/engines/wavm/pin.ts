import { codeSha256 } from '../../map/verify.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { EnvironmentError } from '../../system/errors.js';
import type { ShadowedBody } from './shadow.js';

/** The DWARF producer of an object made from pinned IR. The hash of the module's code follows it. */
export const PINNED_PRODUCER = 'WAVM with pinned locals, of code ';
/**
 * The names of its variables: `localN`, `stackN`, and `table`, which holds the base of each memory and then the
 * address of each tabled global.
 */
export const PINNED_VARIABLE = /^(?:table|(local|stack)(\d+))$/;

/** Every call fills the table. The globals that DWARF names (stack pointer, memory and TLS bases) come first. */
const MAX_TABLED_GLOBALS = 16;

const CONTEXT = '%0';
const DEFINITION = /^define .*@functionDef(\d+)\(ptr %0.* !dbg (!\d+) \{$/;
const MEMORY_BASE = /^ {2}store ptr (%\d+), ptr %memoryBase(\d+),/;
const LOCAL_SLOT = /^ {2}(%\d+) = alloca /;
const SLOT_ACCESS = /^( {2}(?:store|%\d+ = load)) (?!volatile|atomic)(.*), ptr (%\d+),(.*)$/;
/** A `switch` has its location on a later line. */
const OPERATOR_CODE = /^ {2}switch |, !dbg !/;
/** Hints to the optimizer that LLVM 19 cannot parse. Without them, it compiles the IR of a newer WAVM. */
const NEWER_ATTRIBUTES = / (?:captures\([^)]*\)|nocreateundeforpoison)/g;
const LOCATION = /!DILocation\(line: (\d+), scope: (!\d+)\)$/;

/** The globals that have a place at run time. WAVM folds the others into the code. */
export function tabledGlobals(module: WasmModule): number[] {
  const indices = module.globals.flatMap(({ mutable, initial }, index) => (mutable || !initial ? [index] : []));
  return indices.slice(0, MAX_TABLED_GLOBALS);
}

/** Rewrites one function's instructions. */
class FunctionPinner {
  /** For the IR name of each local's slot, the slot to use: all types of one operand-stack slot share one. */
  private readonly slots = new Map<string, string>();
  private inPrologue = true;

  constructor(
    private readonly module: WasmModule,
    private readonly body: ShadowedBody,
    /** The IR name of the function's debug scope. */
    private readonly scope: string,
  ) {}

  rewrite(line: string): string {
    if (line === 'entry:') return ['prologue:', ...this.table(), ...this.operandSlots()].join('\n');
    if (this.inPrologue && OPERATOR_CODE.test(line)) return `${this.endPrologue()}\n${this.rewrite(line)}`;
    const added = this.inPrologue && this.describe(line);
    if (added) return `${line}\n${added}`;

    // Volatile accesses keep their order and their own line, whichever instruction selector llc falls back on.
    const [, operation, operands, pointer, rest] = SLOT_ACCESS.exec(line) ?? [];
    const slot = this.slots.get(pointer);
    return slot ? `${operation} volatile ${operands}, ptr ${slot},${rest}` : line;
  }

  /** A block of its own keeps llc from moving any operator's code in among the stores that fill the slots. */
  private endPrologue(): string {
    const expected = this.body.locals + this.body.slots.length;
    if (this.slots.size !== expected) throw unknownIr(`a function has ${this.slots.size} locals, not ${expected}`);
    this.inPrologue = false;
    return '  br label %entry\nentry:';
  }

  /** What is to follow a line of the prologue that makes a local's slot or finds a memory's base. */
  private describe(line: string): string | undefined {
    const [, base, memory] = MEMORY_BASE.exec(line) ?? [];
    if (base) return tableEntry(Number(memory), base);
    const slot = LOCAL_SLOT.exec(line)?.[1];
    if (!slot) return undefined;
    const { locals, slots } = this.body;
    const index = this.slots.size;
    this.slots.set(slot, index < locals ? slot : `%stack${slots[index - locals]}`);
    return index < locals ? this.declaration(slot, `local${index}`) : undefined;
  }

  /** The runtime picks where memories and globals are, so each frame records that, as the code itself finds it. */
  private table(): string[] {
    const { module } = this;
    const globals = tabledGlobals(module);
    const entries = globals.flatMap((index, position) => {
      const place = module.globals[index].mutable
        ? `${CONTEXT}, i64 ptrtoint (ptr @global${index} to i64)`
        : `@global${index}, i64 0`;
      const address = `%table.global${index}`;
      return [`  ${address} = getelementptr i8, ptr ${place}`, tableEntry(module.memories.length + position, address)];
    });
    const length = Math.max(1, module.memories.length + globals.length);
    return [`  %table = alloca [${length} x ptr]`, this.declaration('%table', 'table'), ...entries];
  }

  private operandSlots(): string[] {
    return [...new Set(this.body.slots)].flatMap((slot) => [
      `  %stack${slot} = alloca <2 x i64>, align 16`,
      this.declaration(`%stack${slot}`, `stack${slot}`),
    ]);
  }

  /** Only the place matters, so every variable gets the same type. */
  private declaration(pointer: string, name: string): string {
    const type = '!DIBasicType(name: "slot", size: 8, encoding: DW_ATE_unsigned)';
    const variable = `!DILocalVariable(name: "${name}", scope: ${this.scope}, type: ${type})`;
    return `    #dbg_declare(ptr ${pointer}, ${variable}, !DIExpression(), !DILocation(line: 0, scope: ${this.scope}))`;
  }
}

function tableEntry(position: number, value: string): string {
  const entry = `%table.entry${position}`;
  return `  ${entry} = getelementptr ptr, ptr %table, i64 ${position}\n  store volatile ptr ${value}, ptr ${entry}`;
}

function unknownIr(cause: string): Error {
  return new EnvironmentError(`this version of WAVM writes IR that is not supported: ${cause}. Use a newer one`);
}

/**
 * Rewrites WAVM's unoptimized IR of a shadowed module, a line at a time, so that llc keeps each local and operand in
 * one stack slot and says where. Line numbers become the original module's ordinals, counted from 1.
 */
export class IrPinner {
  private current?: FunctionPinner;
  private readonly bodiesByScope = new Map<string, ShadowedBody>();
  private marked = false;

  constructor(
    private readonly module: WasmModule,
    private readonly bodies: ShadowedBody[],
  ) {}

  rewrite(line: string): string {
    if (line === '}') this.current = undefined;
    if (this.current) return this.current.rewrite(line);
    if (/^(declare|attributes) /.test(line)) return line.replace(NEWER_ATTRIBUTES, '');
    const [, number, scope] = DEFINITION.exec(line) ?? [];
    const body = this.bodies[Number(number)];
    if (body) {
      this.bodiesByScope.set(scope, body);
      this.current = new FunctionPinner(this.module, body, scope);
    }
    if (line.includes('producer: "WAVM"')) {
      this.marked = true;
      return line.replace('"WAVM"', `"${PINNED_PRODUCER}${codeSha256(this.module)}"`);
    }
    return line.replace(LOCATION, (_, ordinal, scope) => {
      const original = this.bodiesByScope.get(scope)?.lines[Number(ordinal)];
      if (original === undefined) throw unknownIr(`line ${ordinal} is not an operator's ordinal`);
      return `!DILocation(line: ${original}, scope: ${scope})`;
    });
  }

  /** Call it after the last line. */
  finish(): void {
    const [found, expected] = [this.bodiesByScope.size, this.bodies.length];
    if (found !== expected) throw unknownIr(`it defines ${found} functions, not ${expected}`);
    if (!this.marked) throw unknownIr('it has no debug information');
  }
}
