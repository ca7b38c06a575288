"""Makes `return VALUE` reach a guest's caller, or refuse.

GDB stores the value as the host's C compiler would. A guest's caller takes a whole Wasm value from the engine's
register, and anything that is not a scalar from linear memory.
"""

from __future__ import annotations

import gdb
from redwarf_values.names import ENUMERATOR_PREFIX, MEMORY

INTEGERS = (
    *(gdb.TYPE_CODE_INT, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM),
    *(gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF),
)


def wasm_type(kind: gdb.Type) -> str | None:
    if kind.sizeof > 8 or kind.code not in (*INTEGERS, gdb.TYPE_CODE_FLT):
        return None
    return ("f" if kind.code == gdb.TYPE_CODE_FLT else "i") + ("64" if kind.sizeof > 4 else "32")


def is_c_result(name: str | None) -> bool:
    """Whether the offset map lists this type in `abiResults`."""
    return name is not None and gdb.lookup_static_symbol(f"{ENUMERATOR_PREFIX}{name}") is not None


def assign(assignment: str) -> None:
    gdb.execute(f"with language c -- set var {assignment}")


class Return(gdb.Command):
    """Used by redwarf, before and after `return`."""

    def __init__(self) -> None:
        super().__init__("maintenance redwarf-return", gdb.COMMAND_MAINTENANCE)
        self.result: gdb.Type | None = None
        self.is_jit_code = False
        for hook, moment in [("hook", "before"), ("hookpost", "after")]:
            gdb.execute(f"define {hook}-return\nmaintenance redwarf-return {moment}\nend")

    def invoke(self, moment: str, _from_tty: bool) -> None:
        if moment == "before":
            self.check()
        elif self.result is not None and gdb.newest_frame().architecture().name() == "i386:x86-64":
            self.hand_over(self.result)

    def check(self) -> None:
        self.result = None
        try:
            function = gdb.selected_frame().function()
        except gdb.error:
            return
        if not function or not function.type or not function.symtab.objfile.lookup_global_symbol(MEMORY):
            return
        result = function.type.target().strip_typedefs()
        if result.code == gdb.TYPE_CODE_VOID or result.sizeof == 0:
            return
        if not is_c_result(wasm_type(result)):
            raise gdb.GdbError(f"Cannot return from {function.print_name}: GDB cannot set such a result in a guest.")
        self.result, self.is_jit_code = result, not function.symtab.objfile.is_file

    def hand_over(self, result: gdb.Type) -> None:
        if result.code == gdb.TYPE_CODE_FLT:
            # V8 takes a float from the second register. No JIT keeps anything there across a call.
            if self.is_jit_code:
                assign("$xmm1.uint128 = $xmm0.uint128")
        elif result.sizeof < 8:
            # GDB has left the rest of the register as it was.
            bits = 8 * result.sizeof
            value = int(gdb.newest_frame().read_register("rax")) % 2**bits
            if result.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_ENUM) and int(gdb.Value(-1).cast(result)) < 0:
                value -= (value >> (bits - 1)) << bits
            assign(f"$rax = {value % 2**32}")
