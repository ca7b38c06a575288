"""Makes `finish` show a result that a guest does not return as the host's C compiler would.

When the function returns, the result is put where GDB will look, so that GDB itself shows it, to an editor too. The
registers get their values back at the stop. Where GDB could not take it from there, the script shows it.
"""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import gdb
from redwarf_values import model, names

from . import convention
from .commands import quietly
from .convention import EIGHTBYTE, RAX, XMM0, XMM0_HIGH
from .kinds import Type
from .memory import Memory, address_of, native_type, value_at

CARRIERS = {"i32": [RAX], "i64": [RAX], "f32": [XMM0], "f64": [XMM0], "v128": [XMM0, XMM0_HIGH]}
# Nothing uses the stack this far below its top.
RED_ZONE = 128


def variable(frame: gdb.Frame, name: str) -> gdb.Value | None:
    """One that tells how a frame's function returns, where it has a value."""
    try:
        unit: Any = frame.block().static_block
        value = unit[name].value(frame)
        return None if value.is_optimized_out else value
    except (RuntimeError, KeyError):
        return None


def stack_pointer(frame: gdb.Frame) -> int:
    return int(frame.read_register("sp"))


def bytes_of(value: gdb.Value) -> bytes:
    kind = value.type.strip_typedefs()
    # An array would decay in a cast.
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return b"".join(bytes_of(value[index]) for index in range(kind.range()[1] + 1))
    raw = value.cast(native_type(model.BYTE).array(value.type.sizeof - 1)) if value.type.sizeof else value
    return bytes(int(raw[at]) for at in range(value.type.sizeof))


class Result(NamedTuple):
    """What a frame's function is going to return. `place` is one of `RESULT_PLACES`."""

    type: gdb.Type
    place: str
    address: int | None

    @staticmethod
    def of(frame: gdb.Frame) -> Result | None:
        """None where GDB finds it by itself."""
        place, function = variable(frame, names.RESULT_PLACE), frame.function()
        if place is None or not function or not function.type or frame.type() != gdb.NORMAL_FRAME:
            return None
        storage = variable(frame, names.RESULT)
        address = None if storage is None else address_of(storage)
        return Result(function.type.target(), names.RESULT_PLACES[int(place)], address)

    @property
    def size(self) -> int:
        return self.type.strip_typedefs().sizeof

    def read(self) -> bytes | None:
        """Just after the return."""
        if self.place == "empty":
            return bytes(self.size)
        if self.place in CARRIERS and convention.is_x86_64():
            words = (convention.read(register).to_bytes(EIGHTBYTE, "little") for register in CARRIERS[self.place])
            return b"".join(words).ljust(self.size, b"\0")[: self.size]
        try:
            return None if self.address is None else bytes(gdb.selected_inferior().read_memory(self.address, self.size))
        except gdb.MemoryError:
            return None

    def agrees_with(self, data: bytes, shown: gdb.Value) -> bool:
        registers = convention.registers_for(self.type.strip_typedefs())
        if registers is None:
            return True
        return all(bytes_of(shown)[at : at + EIGHTBYTE] == data[at : at + EIGHTBYTE] for at in registers)


class Finish(gdb.Breakpoint):
    """Waits for one frame's return. `ends_there` says that the `finish` is that frame's, and not an outer one's."""

    current: Finish | None = None

    def __init__(self, frame: gdb.Frame, caller: gdb.Frame, result: Result, ends_there: bool) -> None:
        super().__init__(f"*{caller.pc()}", internal=True)
        self.silent, self.thread = True, gdb.selected_thread().global_num
        self.result, self.ends_there, self.is_cxx = result, ends_there, frame.language() == "c++"
        self.caller = caller.pc(), stack_pointer(caller)
        self.history_count = gdb.history_count()
        self.has_returned = False
        self.data: bytes | None = None
        self.registers: dict[str, int] = {}
        self.settings: dict[str, Any] = {}

    def is_in_caller(self) -> bool:
        """An engine's function may take its arguments off the stack as it returns."""
        return gdb.newest_frame().pc() == self.caller[0] and stack_pointer(gdb.newest_frame()) >= self.caller[1]

    def stop(self) -> bool:
        if not self.has_returned and self.is_in_caller():
            self.has_returned, self.data = True, self.result.read()
            if self.ends_there and convention.is_x86_64():
                self.hand_to_gdb()
        return False

    def change(self, setting: str, value: object) -> None:
        self.settings[setting] = gdb.parameter(setting)
        quietly(f"set {setting} {value}")

    def hand_to_gdb(self) -> None:
        result, data = self.result, self.data or b""
        registers = convention.registers_for(result.type.strip_typedefs())
        if registers is not None:
            wanted = {name: int.from_bytes(data[at : at + EIGHTBYTE], "little") for at, name in registers.items()}
        elif result.address is not None and data:
            wanted = {RAX: result.address}
        else:
            wanted = {RAX: self.caller[1] - RED_ZONE - len(data)}
            gdb.selected_inferior().write_memory(wanted[RAX], data or b"\0")
        self.registers = {name: convention.read(name) for name in wanted}
        convention.write(wanted)
        if self.data is None:
            self.change("print finish", "off")
        # In C++, GDB also goes by a class's constructors, which a script cannot see.
        if self.is_cxx and result.place == "object":
            gdb.selected_frame()
            self.change("language", "c++" if registers is None else "c")

    def restore(self) -> None:
        if self.registers and self.is_in_caller():
            convention.write(self.registers)
        for setting, value in self.settings.items():
            quietly(f"set {setting} {value if isinstance(value, str) else int(value)}")

    def complete(self) -> None:
        result, data = self.result, self.data
        shown = gdb.history(0) if self.ends_there and gdb.history_count() > self.history_count else None
        if data is None:
            if shown is not None:
                gdb.write(f"redwarf: the result's address was lost, so ${gdb.history_count()} means nothing.\n")
            tell_editor(None)
            return
        # A class that the module only declares has no bytes to copy.
        value = value_at(result.address, result.type) if result.address and not data else gdb.Value(data, result.type)
        if shown is None or not result.agrees_with(data, shown):
            preface = "" if shown is None else "redwarf: GDB has misread that. "
            gdb.write(f"{preface}Value returned is ${gdb.add_history(value)} = {value.format_string()}\n")
        elif data:
            return
        tell_editor(value)


def tell_editor(value: gdb.Value | None) -> None:
    """GDB's adapter lists it as `(return)`."""
    getattr(sys.modules.get("gdb.dap.scopes"), "set_finish_value", lambda _: None)(value)


def just_returned(shown: gdb.Value) -> model.Value | None:
    """GDB's copy of a class that the module only declares has no bytes, and no address."""
    finish = Finish.current
    if not finish or finish.data != b"" or finish.result.address is None or shown.address is not None:
        return None
    kind = finish.result.type.strip_typedefs()
    memory = Memory(kind.objfile)
    is_result = shown.type.strip_typedefs() == kind
    return model.Value(Type(kind), memory, finish.result.address - memory.base) if is_result else None


def undescribed(frame: gdb.Frame) -> Result | None:
    """GDB must not show a guest's aggregate from registers that nothing has filled."""
    function = frame.function()
    if not function or not function.type or frame.type() != gdb.NORMAL_FRAME:
        return None
    is_aggregate = function.type.target().strip_typedefs().code in (*convention.AGGREGATES, gdb.TYPE_CODE_ARRAY)
    is_ours = is_aggregate and any(symbol.name == names.RESULT_PLACE for symbol in function.symtab.static_block())
    return Result(function.type.target(), "memory", None) if is_ours else None


def await_result(frame: gdb.Frame, ends_there: bool = True) -> bool:
    """Before `finish`. Says whether the result is one that the script takes care of."""
    end()
    result, caller = Result.of(frame) or undescribed(frame), frame.older()
    if result and caller and result.place != "unknown":
        Finish.current = Finish(frame, caller, result, ends_there)
    return Finish.current is not None


def end(event: object = None) -> None:
    finish, Finish.current = Finish.current, None
    if not finish:
        return
    if isinstance(event, gdb.StopEvent):
        finish.restore()
        finish.complete()
    if finish.is_valid():
        finish.delete()


def install() -> None:
    gdb.events.stop.connect(end)
    gdb.events.exited.connect(end)
    # The launcher has hidden results, which would be wrong without this script.
    if gdb.convenience_variable("_redwarf_hides_results") is not None:
        gdb.execute("set print finish on")
