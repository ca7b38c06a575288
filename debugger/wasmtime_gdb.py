"""Continues backtraces from Wasmtime's fiber into the code that resumed it, on x86-64.

The unwind rule of `wasmtime_fiber_start` uses an operator that GDB refuses there, so each backtrace would end in an
error. This is the same rule.
"""
import types

import gdb
import gdb.unwinder


class WasmtimeFiberStart(gdb.unwinder.Unwinder):
    UD2 = b"\x0f\x0b"
    PUSHED = ["r15", "r14", "r13", "r12", "rbx", "rbp", "rip"]

    def __call__(self, frame):
        pc = frame.read_register("pc")
        try:
            # The function ends in a trap. Looking for that is quicker than looking a name up.
            if self.UD2 not in bytes(gdb.selected_inferior().read_memory(int(pc), 8)):
                return None
        except gdb.MemoryError:
            return None
        if "wasmtime_fiber_start" not in gdb.execute(f"info symbol {int(pc)}", to_string=True):
            return None
        sp = frame.read_register("sp")
        words = sp.type.pointer()
        saved = sp.cast(words).dereference().cast(words)
        caller_sp = (saved + len(self.PUSHED)).cast(sp.type)
        info = frame.create_unwind_info(types.SimpleNamespace(sp=caller_sp, pc=pc))
        info.add_saved_register("rsp", caller_sp)
        for index, name in enumerate(self.PUSHED):
            value = saved[index]
            value.fetch_lazy()
            info.add_saved_register(name, value)
        return info


gdb.unwinder.register_unwinder(None, WasmtimeFiberStart("wasmtime fiber start"), replace=True)
