import { artifactError } from '../../native/elf.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { codeHash } from './hash.js';

/** The DWARF producer of an object made from pinned IR. The hash of the module's code follows it. */
export const PINNED_PRODUCER = 'WAVM with pinned locals, of code ';
/** The variable that describes the frame's table: the base of each memory, then the address of each tabled global. */
export const TABLE_VARIABLE = 'table';
export const LOCAL_VARIABLE_PREFIX = 'local';

/** Every call fills the table. The globals that DWARF names (stack pointer, memory and TLS bases) come first. */
const MAX_TABLED_GLOBALS = 16;

const DEFINITION = /^define .*@functionDef(\d+)\(ptr (%\d+).* !dbg (!\d+) \{$/;
const MEMORY_BASE_SLOT = /^ {2}%memoryBase(\d+) = alloca /;
const LOCAL_SLOT = /^ {2}(%\d+) = alloca /;
const SLOT_ACCESS = /^( {2}(?:store|%\d+ = load)) (?!volatile|atomic)(.*, ptr (%\d+),.*)$/;
/** A `switch` has its location on a later line. */
const OPERATOR_CODE = /^ {2}switch |, !dbg !/;
const LOCATION = /^(!\d+ = !DILocation\(line: )(\d+)/;

/** The globals that have a place at run time. WAVM folds the others into the code. */
export function tabledGlobals(module: WasmModule): number[] {
  const indices = module.globals.flatMap(({ mutable, initial }, index) => (mutable || !initial ? [index] : []));
  return indices.slice(0, MAX_TABLED_GLOBALS);
}

interface Definition {
  index: number;
  /** The IR names of the context argument and of the function's debug scope. */
  context: string;
  scope: string;
  /** The IR names of the locals' slots, in index order. */
  slots: Set<string>;
  inPrologue: boolean;
}

/**
 * Rewrites WAVM's unoptimized IR, a line at a time, so that llc keeps each local in one stack slot and says where.
 * Line numbers go up by one, which tells the first operator from code that has no line.
 */
export class IrPinner {
  private current?: Definition;
  private definitions = 0;
  private marked = false;
  private readonly globals: number[];
  private readonly tableType: string;

  constructor(private readonly module: WasmModule) {
    this.globals = tabledGlobals(module);
    this.tableType = `[${Math.max(1, module.memories.length + this.globals.length)} x ptr]`;
  }

  rewrite(line: string): string {
    if (this.current) return this.rewriteInstruction(line, this.current);
    const [, number, context, scope] = DEFINITION.exec(line) ?? [];
    if (number)
      this.current = {
        index: this.module.importCounts.function + Number(number),
        context,
        scope,
        slots: new Set(),
        inPrologue: true,
      };
    if (line.includes('producer: "WAVM"')) {
      this.marked = true;
      return line.replace('"WAVM"', `"${PINNED_PRODUCER}${codeHash(this.module)}"`);
    }
    return line.replace(LOCATION, (_, start, ordinal) => `${start}${Number(ordinal) + 1}`);
  }

  /** Call it after the last line. */
  finish(): void {
    const expected = this.module.bodies.length;
    if (expected > 0 && !this.marked) throw unusable('it has no debug information from WAVM');
    if (this.definitions !== expected) throw unusable(`it defines ${this.definitions} functions, not ${expected}`);
  }

  private rewriteInstruction(line: string, definition: Definition): string {
    if (line === '}') this.endDefinition(definition);
    if (line === 'entry:') return ['prologue:', ...this.table(definition)].join('\n');
    if (definition.inPrologue && OPERATOR_CODE.test(line)) {
      // A block of its own keeps llc from moving any operator's code in among the stores that fill the slots.
      definition.inPrologue = false;
      return `  br label %entry\nentry:\n${this.rewriteInstruction(line, definition)}`;
    }

    const memory = MEMORY_BASE_SLOT.exec(line)?.[1];
    if (memory) return `  %memoryBase${memory} = getelementptr ptr, ptr %table, i64 ${memory}`;

    const slot = LOCAL_SLOT.exec(line)?.[1];
    if (slot && definition.inPrologue) {
      const name = `${LOCAL_VARIABLE_PREFIX}${definition.slots.size}`;
      definition.slots.add(slot);
      return `${line}\n${declaration(slot, name, definition.scope)}`;
    }

    // Volatile accesses keep their order and their own line, whichever instruction selector llc falls back on.
    const [, operation, operands, pointer] = SLOT_ACCESS.exec(line) ?? [];
    return definition.slots.has(pointer) ? `${operation} volatile ${operands}` : line;
  }

  /** The runtime picks where memories and globals are, so each frame records that, as the code itself finds it. */
  private table({ context, scope }: Definition): string[] {
    const entries = this.globals.flatMap((index, position) => {
      const place = this.module.globals[index].mutable
        ? `${context}, i64 ptrtoint (ptr @global${index} to i64)`
        : `@global${index}, i64 0`;
      return [
        `  %table.value${index} = getelementptr i8, ptr ${place}`,
        `  %table.entry${index} = getelementptr ptr, ptr %table, i64 ${this.module.memories.length + position}`,
        `  store volatile ptr %table.value${index}, ptr %table.entry${index}`,
      ];
    });
    return [`  %table = alloca ${this.tableType}`, declaration('%table', TABLE_VARIABLE, scope), ...entries];
  }

  private endDefinition({ index, slots }: Definition): void {
    const body = this.module.body(index);
    if (!body) throw unusable(`the module has no function ${index}`);
    const expected = this.module.locals(body).types.length;
    if (slots.size !== expected) throw unusable(`function ${index} has ${slots.size} locals, not ${expected}`);
    this.definitions++;
    this.current = undefined;
  }
}

/** Only the place matters, so every variable gets the same type. */
function declaration(pointer: string, name: string, scope: string): string {
  const type = '!DIBasicType(name: "slot", size: 8, encoding: DW_ATE_unsigned)';
  const variable = `!DILocalVariable(name: "${name}", scope: ${scope}, type: ${type})`;
  return `    #dbg_declare(ptr ${pointer}, ${variable}, !DIExpression(), !DILocation(line: 0, scope: ${scope}))`;
}

function unusable(cause: string): Error {
  return artifactError(`not this module's IR: ${cause}. Make it with wavm compile --format=unoptimized-llvmir`);
}
