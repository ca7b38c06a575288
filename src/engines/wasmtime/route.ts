import { artifactError, type ElfFile } from '../../native/elf.js';
import { FRAMES_SECTION, FrameTable, POINT_PER_INSTRUCTION_SINCE } from './frame-table.js';
import type { ValueSource } from './function.js';
import { guestDebugSlots } from './guest-debug.js';
import type { Settings } from './settings.js';
import type { Routine } from './symbols.js';
import { hasValueLabels, ValueLabels } from './value-labels.js';
import { winchSlots } from './winch.js';

export const GUEST_DEBUG_SINCE = 39;

/** The best source of values that an artifact has. */
export interface Route {
  valuesOf(moduleIndex: number): ValueSource;
  /** Rows may name an instruction that runs elsewhere. */
  codeMoves: boolean;
  /** What it lacks for these functions. */
  notes(routines: Routine[]): string[];
}

function betterFlags(version: number): string {
  return version >= GUEST_DEBUG_SINCE ? '-D guest-debug or -C compiler=winch' : '-C compiler=winch';
}

function frameTableRoute(bytes: Uint8Array, { version, optimized }: Settings): Route {
  const table = new FrameTable(bytes, version);
  const complete = version >= POINT_PER_INSTRUCTION_SINCE;
  const note = `values on the operand stack are missing: Wasmtime ${POINT_PER_INSTRUCTION_SINCE} and later record them`;
  return {
    valuesOf: (moduleIndex) => guestDebugSlots(table, moduleIndex, complete),
    codeMoves: optimized && !complete,
    notes: () => (complete ? [] : [note]),
  };
}

function valueLabelRoute(elf: ElfFile, { version, optimized }: Settings): Route {
  const labels = new ValueLabels(elf, elf.arch, version);
  const notes = (routines: Routine[]): string[] => {
    const lacking = routines.filter((routine) => labels.lacksLocals(routine)).length;
    return [
      lacking > 0
        ? `${lacking} functions have no local variables, since -D debug-info records locals only where ` +
          `the module has no DWARF: compile with ${betterFlags(version)}, or compile a stripped copy of the module`
        : `variables have values only while Cranelift keeps them: for all of them, compile with ${betterFlags(version)}`,
    ];
  };
  return { valuesOf: () => labels.values, codeMoves: optimized, notes };
}

export function chooseRoute(elf: ElfFile, settings: Settings): Route {
  const { version, winch, optimized } = settings;
  const frames = elf.section(FRAMES_SECTION);
  if (frames) return frameTableRoute(frames.data, settings);
  if (winch) return { valuesOf: () => winchSlots(elf.arch, version), codeMoves: false, notes: () => [] };
  if (hasValueLabels(elf)) return valueLabelRoute(elf, settings);
  if (settings.debugInfo && elf.section('.debug_info')) {
    throw artifactError(
      'attach has already replaced the DWARF that says where its values are: use it as it is, or compile it again',
    );
  }
  const note =
    `lines only, since the artifact does not say where values are: for variables, compile with ${betterFlags(version)}` +
    ', or compile a copy of the module without its DWARF with -D debug-info';
  return { valuesOf: () => () => [], codeMoves: optimized, notes: () => [note] };
}
