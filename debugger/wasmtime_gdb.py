"""Ends backtraces at the start of Wasmtime's fiber.

The unwind rule of `wasmtime_fiber_start` uses an operator that GDB refuses there, so each backtrace would end in an
error. Only the host's scheduler lies beyond it.
"""
import types

import gdb
import gdb.unwinder


class WasmtimeFiberStart(gdb.unwinder.Unwinder):
    UD2 = b"\x0f\x0b"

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
        return frame.create_unwind_info(types.SimpleNamespace(sp=frame.read_register("sp"), pc=pc))


gdb.unwinder.register_unwinder(None, WasmtimeFiberStart("wasmtime fiber start"), replace=True)
