// What the DWARF tells the relay and the debugger scripts. `npm run golden` writes `debugger/redwarf_values/names.py` from it.

/** Reading a byte at this tag plus the memory's base tells the relay the base. It answers 0. */
export const ANNOUNCEMENT = 0xffff000000000000n;

/**
 * Reading 8 bytes at this tag plus the address of a module's record asks the relay what to add to that module's
 * addresses: 0 if its memory is the one being served, or else that memory's base.
 */
export const MODULE_QUERY = 0xfffe000000000000n;

/** What an engine adds for a debugger's calls. GDB calls `allocator` for room, and the relay answers. */
export const CALL_STUBS = { gate: '__wasm_call_gate', allocator: 'malloc' } as const;

export const NAMES = {
  /** The linear memory as an array of bytes, so that element N is guest address N. */
  memory: '__wasm_memory',
  /** A type that exists only where pointers have 8 bytes. */
  memory64: '__wasm64',
  /** An enumeration of the function table's initial entries. */
  table: '__wasm_table',
  /**
   * In a JIT's images, an enumeration whose one enumerator is one of these prefixes and the session's id. Only the
   * module's image has the table, and all types and globals.
   */
  session: '__wasm_session',
  moduleImage: 'module of ',
  functionsImage: 'functions of ',
  /** An enumeration of the result types that lie where the native convention has them. */
  abiResults: '__wasm_abi_results',
  /** Keeps the enumerators of those two from hiding the program's own names. */
  enumeratorPrefix: 'wasm.',
  /** Before the name of LLDB's face of a type. It keeps LLDB's own formatters, which go by name, off it. */
  typePrefix: '__guest ',
  /** In LLDB's face of a pointer: the number, and a member of no size whose type tells what it points at. */
  guestAddress: '__guest',
  hostPointer: '__host',
  /** In LLDB's face of a `long double`. */
  binary128: '__binary128',
  /** Before `NAME_LINE` of a pointer variable, for its twin in the guest's own form. */
  twinPrefix: '__guest_',
  /** Before the number of bytes by which a virtual base's offset precedes the virtual table's address. */
  virtualBasePrefix: '__virtual_',
  /** A lambda's member `this`. */
  capturedThis: '__this',
  /**
   * In LLDB's stand-in for a variable that has lost some of its bytes: those bytes, with zeros for the lost ones; a bit
   * for each that is lost; and a number for the script's own use.
   */
  partialBytes: '__bytes',
  partialLost: '__lost',
  partialPart: '__part',
  /** In LLDB's stand-in for a static whose location it could not read: its guest address. */
  staticAddress: '__address',
  /** The last member of both. It has no size, and tells the variable's type. */
  standInType: '__type',
  /** A variable that tells where the current function leaves its result, as an index into `resultPlaces`. */
  resultPlace: '__wasm_result_place',
  /**
   * `memory` is at the address of `result`, and so is an `object`, which C++ may forbid to copy bytewise. A Wasm type
   * means that type's register.
   */
  resultPlaces: ['unknown', 'empty', 'memory', 'object', 'i32', 'i64', 'f32', 'f64', 'v128'],
  /** A variable that lies where the result will. For LLDB it has the result's type. */
  result: '__wasm_result',
  /** The global that holds the top of the stack in linear memory, and what it held when the function was entered. */
  stackPointer: '__wasm_frame_stack_pointer',
  stackOnEntry: '__wasm_stack_on_entry',
  /** The type of those variables. */
  word: '__wasm_word',
} as const;
