import type { CodeOffset } from '../../../read/offsets.js';
import { InstructionReader, OP } from '../../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../../read/wasm/module.js';
import { quietly } from '../../entries.js';
import type { Locator } from '../locator.js';
import type { ParsedFrame, TraceFrame } from './formats.js';

/** Where a frame would be, were it this module's. */
export interface Placement {
  index: number;
  /** Absent for an import. */
  body?: Body;
  offset?: CodeOffset;
  /** The trace and the module give the function the same name. */
  named: boolean;
}

/** How well a frame's words for its module match. */
export const IDENTITY = { other: -1, unknown: 0, oneName: 1, bothNames: 2, sameHash: 3 } as const;

const V8_LONGEST_HASHED = 16383;

/** What V8 puts into a module's made-up URL: its length, or for a short one, Jenkins's hash, which Node 26 has left. */
function v8Hash(bytes: Uint8Array): number {
  let hash = bytes.length;
  if (bytes.length <= V8_LONGEST_HASHED) {
    hash = bytes.reduce((sum, byte) => {
      const mixed = Math.imul(sum + byte, 1 + 2 ** 10);
      return mixed ^ (mixed >>> 6);
    }, 0);
    hash = Math.imul(hash, 1 + 2 ** 3);
    hash = Math.imul(hash ^ (hash >>> 11), 1 + 2 ** 15);
  }
  return ((hash << 2) | 2) >>> 0;
}

export function isCall(opcode: number): boolean {
  return opcode >= OP.call && opcode <= OP.returnCallRef;
}

/** DevTools writes a name as an identifier of WebAssembly text. */
const asIdentifier = (name: string): string => name.replace(/^\$/, '').replace(/[^\w.]/g, '_');

/** A core module that a trace's frames may be from. */
export class Suspect {
  private readonly hash: number;
  private readonly exportNames = new Map<number, string[]>();

  constructor(
    readonly locator: Locator,
    readonly module: WasmModule,
    private readonly fileName?: string,
  ) {
    this.hash = v8Hash(module.bytes);
    for (const { kind, index, name } of module.exports) {
      if (kind === 'function') this.exportNames.set(index, [...(this.exportNames.get(index) ?? []), name]);
    }
  }

  /** Another hash or file name proves nothing: what ran may be a stripped or renamed copy. */
  identity({ hash, moduleName, fileName }: TraceFrame): number {
    const own = this.module.names.module;
    const names = [own, this.fileName].filter((name) => name && name === (moduleName ?? fileName)).length;
    // V8 takes the name from nowhere but the name section.
    const isNameKnown = own || (hash !== undefined && this.module.custom('name'));
    if (names === 0 && moduleName && isNameKnown) return IDENTITY.other;
    return hash === this.hash ? IDENTITY.sameHash : names;
  }

  /** Undefined where the frame cannot be this module's. */
  place(frame: ParsedFrame): Placement | undefined {
    const { module } = this;
    const { name, offset, offsetKind } = frame;
    const imported = module.imports.find(
      (each) =>
        each.kind === 'function' &&
        (each.index === frame.index || (!offset && (name === each.name || name === `${each.module}.${each.name}`))),
    );
    if (imported) return offset ? undefined : { index: imported.index, named: false };
    const found =
      offset === undefined || offsetKind === 'wamr' ? this.functionOf(frame) : this.instructionOf(frame, offset);
    if (!found || !this.takes(found.body, frame.parameters)) return undefined;
    const named = name === undefined ? undefined : this.isNamed(found.body.index, name);
    return named === false ? undefined : { ...found, index: found.body.index, named: named ?? false };
  }

  /** Whether a caller's frame stands at a call or, where it has no offset, could. */
  canCall({ body, offset }: Placement): boolean {
    if (!body) return true;
    if (offset !== undefined) return isCall(this.module.code[offset]);
    const hasCall = (): boolean => {
      for (const reader = new InstructionReader(this.module, body); reader.next(); )
        if (isCall(reader.opcode)) return true;
      return false;
    };
    return quietly(hasCall) ?? true;
  }

  bodiesNamed(name: string): Body[] {
    const { module } = this;
    const mayBe = (index: number): boolean =>
      name.includes(module.names.functions.get(index) ?? '\0') || this.exportNames.has(index);
    return module.bodies.filter(({ index }) => mayBe(index) && this.isNamed(index, name));
  }

  private functionOf({ index, name, offset }: TraceFrame): { body: Body } | undefined {
    if (index !== undefined) {
      const body = this.module.body(index);
      return body && { body };
    }
    const bodies = name === undefined ? [] : this.bodiesNamed(name);
    // Static functions may share a name.
    const around = offset === undefined ? undefined : this.module.bodyAt(offset - this.module.codeStart);
    const body = bodies.length === 1 ? bodies[0] : bodies.find((each) => each === around);
    return body && { body };
  }

  private instructionOf(
    { index, offsetKind }: TraceFrame,
    printed: number,
  ): { body: Body; offset?: CodeOffset } | undefined {
    const { module } = this;
    // In a component, an engine counts either from the component's start or from the core module's.
    const starts = offsetKind === 'code' ? [0] : [module.codeStart, module.codeStart - module.fileOffset];
    for (const offset of starts.map((start) => printed - start)) {
      const body = module.bodyAt(offset);
      if (!body || body.index !== (index ?? body.index) || !this.locator.startsOf(module).has(offset)) continue;
      // Nothing traps at a function's last `end`. Wasmer's Singlepass blames it for the traps that it moves there.
      return offset === body.end - 1 ? { body } : { body, offset };
    }
    return undefined;
  }

  private takes({ index }: Body, parameters?: string): boolean {
    if (parameters === undefined) return true;
    const { params } = this.module.functionTypeAt(this.module.functionTypes[index]);
    return parameters.replace(/\w+ref|unknown/g, 'ref') === `(${params})`;
  }

  /** Undefined where that cannot be told: the module has no name for it, or engines demangle the one it has. */
  private isNamed(index: number, printed: string): boolean | undefined {
    const { functions, module = '' } = this.module.names;
    const own = functions.get(index);
    const matches = (name: string): boolean =>
      asIdentifier(printed) === asIdentifier(name) ||
      // A log may have put more on the line, and so may a sanitizer.
      [' ', ','].some((before) => `${before}${printed} `.includes(`${before}${name} `)) ||
      ` ${printed}`.endsWith(module ? ` ${module}.${name}` : `.${name}`);
    if ([own, ...(this.exportNames.get(index) ?? [])].some((name) => name && matches(name))) return true;
    return !own || /^_[ZR]/.test(own) || printed.endsWith('...') ? undefined : false;
  }
}
