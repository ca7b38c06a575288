"""Shows a static whose location LLDB could not read. Its type is a stand-in that holds its guest address."""

from __future__ import annotations

import sys
from typing import Any

import lldb
from lldb import SBType, SBValue
from redwarf_values.names import STAND_IN_TYPE, STATIC_ADDRESS

from .memory import Memory, Unavailable, execute, quoted
from .pointers import source_name
from .results import selected_frame
from .values import Provider, bytes_of, field_names, plain

# The child of a stand-in that is the value itself.
WHOLE = "__whole"


def declared_in(stand_in: SBType) -> SBType:
    return plain(stand_in).fields[-1].type.GetArrayElementType().GetPointeeType()


def is_static(kind: SBType, _: Any = None) -> bool:
    return field_names(kind) == [STATIC_ADDRESS, STAND_IN_TYPE]


def static_behind(value: SBValue) -> SBValue:
    value = value.GetNonSyntheticValue()
    address = Memory.of(value).base + int.from_bytes(bytes_of(value), "little")
    static = value.CreateValueFromAddress(value.GetName(), address, declared_in(value.GetType()))
    static.SetPreferSyntheticValue(True)
    return static


def summary(value: SBValue, _: Any) -> str:
    try:
        return static_behind(value).GetSummary() or ""
    except Unavailable as reason:
        return f"<{reason}>"


class Static(Provider):
    static: SBValue | None = None

    def read(self) -> None:
        self.static = None
        self.static = static = static_behind(self.value)
        # LLDB shows a number, a string or a vector without its children.
        is_plain = static.GetValue() or (static.GetSummary() or "").lstrip("LuU8").startswith(('"', "("))
        self.count, self.child = 0 if is_plain else static.GetNumChildren(), static.GetChildAtIndex

    def get_value(self) -> SBValue | None:
        return self.static if self.static and self.static.GetValue() else None

    def has_children(self) -> bool:
        self.update()
        return self.count > 0

    def get_type_name(self) -> str:
        return source_name(declared_in(self.value.GetType()).GetDisplayTypeName())

    def hidden_child(self, name: str) -> SBValue | None:
        if not self.static or name == WHOLE:
            return self.static
        if name == "$$dereference$$":
            return self.static.Dereference()
        return self.static.GetValueForExpressionPath(name if name[0] == "[" else f".{name}")


def install(debugger: lldb.SBDebugger) -> None:
    def instead_of_watching(*words: str) -> bool:
        """A member or an element of a stand-in has an address, and the whole has none."""
        frame, options, name = selected_frame(debugger), words[3:-1], words[-1]
        found = frame.GetValueForVariablePath(name)
        found = found if found.GetError().Success() else debugger.GetSelectedTarget().FindFirstGlobalVariable(name)
        if not frame or not is_static(found.GetNonSyntheticValue().GetType()):
            return False
        command = " ".join(["watchpoint set variable", *map(quoted, [*options, f"{name}.{WHOLE}"])])
        answer = execute(debugger, command, lldb.SBExecutionContext(frame))
        print((answer.GetOutput() or "").replace(f".{WHOLE}", ""), end="", flush=True)
        print(answer.GetError() or "", end="", file=sys.stderr, flush=True)
        return True

    debugger.GetCommandInterpreter().SetCommandOverrideCallback("watchpoint set variable", instead_of_watching)
