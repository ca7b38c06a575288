// The dynamic linker fills the function table at run time, so no DWARF says which function `invoke_*` is about to call.
// Its thunk asks this file, and hands the debugger's script the address of a name.
import { allocate, PAGE_SIZE, view } from '../../../jit/native.js';

/** By table, the names of the functions that modules have put there themselves. */
const slotNames = new WeakMap<WebAssembly.Table, Map<number, string>>();
/** The linker gives an export a slot when its address is first needed. */
const exportNames = new WeakMap<object, string>();
let page: { address: bigint; bytes: Buffer } | undefined;

export function noteExports({ exports }: WebAssembly.Instance): void {
  for (const [name, value] of Object.entries(exports)) if (typeof value === 'function') exportNames.set(value, name);
}

/** `slots` are a module's own, counted from its base. Gives what turns a table index into the address of a C string. */
export function calleeNamer(env: WebAssembly.ModuleImports, slots: [number, string][]): (index: number) => bigint {
  const table = env.__indirect_function_table as WebAssembly.Table;
  const names = slotNames.get(table) ?? new Map<number, string>();
  slotNames.set(table, names);
  for (const [slot, name] of slots) names.set(Number(env.__table_base) + slot, name);
  return (index) => {
    if (!page) {
      const address = allocate(PAGE_SIZE);
      page = { address: BigInt(address), bytes: Buffer.from(view(address, PAGE_SIZE)) };
    }
    // The wrapper itself reports a bad index.
    const callee = index >= 0 && index < table.length && table.get(index);
    page.bytes[page.bytes.write(exportNames.get(callee) ?? names.get(index) ?? '', 0, PAGE_SIZE - 1)] = 0;
    return page.address;
  };
}
