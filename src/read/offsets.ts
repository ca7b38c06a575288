/** A plain number converts to any space, but a number from one space does not convert to another. */
type Space<Name> = number & { readonly space?: Name };

/** Bytes from the start of the input file (the component, for a module inside one). */
export type FileOffset = Space<'file'>;
/** Bytes from the start of the code section's payload: the addresses of Wasm DWARF and of offset maps. */
export type CodeOffset = Space<'code'>;
/** Bytes from the start of one native function. */
export type NativeOffset = Space<'native'>;
/** An address in the process that runs the native code. */
export type HostAddress = Space<'host'>;
/** Bytes from the base of a linear memory. */
export type GuestAddress = Space<'guest'>;

/** Above every code and native offset. Unlike `Infinity` it is a small integer, which keeps hot arithmetic off the heap. */
export const END = 0x7fffffff;
