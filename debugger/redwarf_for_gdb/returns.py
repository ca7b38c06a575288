"""Makes `return VALUE` reach a guest's caller, or refuse, and gives back the frames in linear memory.

GDB stores the value as the host's C compiler would. A guest's caller takes a whole Wasm value from the engine's
register, and anything else from linear memory.
"""

from __future__ import annotations

import itertools

import gdb
from redwarf_values import names

from . import convention
from .convention import EIGHTBYTE, RAX, XMM0, XMM0_HIGH, XMM1, XMM1_HIGH
from .memory import address_of, memory_symbol
from .results import CARRIERS, Result, variable
from .traps import inner_frames

INTEGERS = (
    *(gdb.TYPE_CODE_INT, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM),
    *(gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF),
)
# V8 takes these from the second register. No JIT keeps anything there across a call.
SECOND = {XMM0: XMM1, XMM0_HIGH: XMM1_HIGH}


def scalar_result(kind: gdb.Type) -> Result:
    """Its place is known if the offset map lists its Wasm type in `abiResults`."""
    place = ("f" if kind.code == gdb.TYPE_CODE_FLT else "i") + ("64" if kind.sizeof > 4 else "32")
    is_scalar = kind.sizeof <= 8 and kind.code in (*INTEGERS, gdb.TYPE_CODE_FLT)
    is_known = is_scalar and gdb.lookup_static_symbol(f"{names.ENUMERATOR_PREFIX}{place}") is not None
    return Result(kind, place if is_known else "unknown", None)


def obstacle(result: Result) -> str | None:
    kind = result.type.strip_typedefs()
    if result.place == "unknown" or result.place in ("memory", "object") and result.address is None:
        return "where its result goes is not known here"
    if not convention.is_x86_64() and scalar_result(kind).place == "unknown":
        return "GDB cannot set such a result in a guest"
    is_ignored = result.place == "object" or convention.registers_for(kind) is None
    if is_ignored or any(part.size > EIGHTBYTE for part in convention.scalars(kind)):
        return "GDB would drop or change a result of this type"
    return None


def is_signed(kind: gdb.Type) -> bool:
    return kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_ENUM) and int(gdb.Value(-1).cast(kind)) < 0


def hand_over(result: Result, is_jit_code: bool) -> None:
    kind, data = result.type.strip_typedefs(), bytearray(2 * EIGHTBYTE)
    for at, register in (convention.registers_for(kind) or {}).items():
        data[at : at + EIGHTBYTE] = convention.read(register).to_bytes(EIGHTBYTE, "little")
    # GDB has left the rest of each register as it was.
    del data[kind.sizeof :]
    if result.address is not None:
        gdb.selected_inferior().write_memory(result.address, bytes(data))
        return
    number = int.from_bytes(data, "little", signed=is_signed(kind))
    for index, register in enumerate(CARRIERS[result.place]):
        word = (number >> 64 * index) % 2 ** (32 if result.place == "i32" else 64)
        convention.write({register: word, **({SECOND[register]: word} if is_jit_code and register != RAX else {})})


def stacks_on_entry(outermost: gdb.Frame) -> dict[int, bytes]:
    """What to write at the address of each guest's stack pointer, when all frames up to this one go."""
    stores = {}
    for frame in itertools.islice(inner_frames(), outermost.level() + 1):
        pointer, top = variable(frame, names.STACK_POINTER), variable(frame, names.STACK_ON_ENTRY)
        if pointer is not None and top is not None and pointer.address is not None:
            stores[address_of(pointer)] = int(top).to_bytes(top.type.sizeof, "little")
    return stores


class Return(gdb.Command):
    """Used by redwarf, before and after `return`."""

    def __init__(self) -> None:
        super().__init__("maintenance redwarf-return", gdb.COMMAND_MAINTENANCE)
        self.result: Result | None = None
        self.stores: dict[int, bytes] = {}
        self.is_jit_code = False
        for hook, moment in [("hook", "before"), ("hookpost", "after")]:
            gdb.execute(f"define {hook}-return\nmaintenance redwarf-return {moment}\nend")

    def invoke(self, moment: str, _from_tty: bool) -> None:
        if moment == "before":
            self.check()
            return
        for address, data in self.stores.items():
            gdb.selected_inferior().write_memory(address, data)
        if self.result and convention.is_x86_64():
            hand_over(self.result, self.is_jit_code)

    def check(self) -> None:
        self.result, self.stores = None, {}
        try:
            frame = gdb.selected_frame()
        except gdb.error:
            return
        function, self.stores = frame.function(), stacks_on_entry(frame)
        if not function or not function.type or not memory_symbol(function.symtab.objfile):
            return
        kind = function.type.target().strip_typedefs()
        result = Result.of(frame) or scalar_result(kind)
        if kind.code == gdb.TYPE_CODE_VOID or result.place == "empty" or kind.sizeof == 0 and result.place == "unknown":
            return
        if reason := obstacle(result):
            raise gdb.GdbError(f"Cannot return from {function.print_name}: {reason}.")
        self.result, self.is_jit_code = result, not function.symtab.objfile.is_file
