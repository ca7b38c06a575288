"""Answers `v[2]`, `m.size()` and `*p` from a container's contents. The methods themselves may not be in the module."""

from __future__ import annotations

from typing import Any

import gdb
import gdb.xmethod
from redwarf_values import methods
from redwarf_values.containers import contents_of, decoder_named

from .kinds import POINTER
from .memory import FAILURES, Memory, memory_symbol, native_value


class ContainerMethod(gdb.xmethod.XMethodWorker):
    def __init__(self, name: str, objfile: Any, parameter: gdb.Type | None) -> None:
        self.name, self.objfile, self.parameter = name, objfile, parameter

    def get_arg_types(self) -> Any:
        return self.parameter

    def get_result_type(self, *args: Any) -> gdb.Type:
        return gdb.Value(self(*args)).type

    def __call__(self, *args: Any) -> Any:
        this, *arguments = args
        try:
            contents = contents_of(Memory(self.objfile).value_of(this.dereference()))
            answer = methods.call(contents, self.name, *map(plain_argument, arguments))
            return answer if isinstance(answer, int) else native_value(answer)
        except FAILURES as reason:
            raise gdb.GdbError(str(reason)) from None


def plain_argument(value: gdb.Value) -> int | bytes:
    is_text = value.type.strip_typedefs().code in (gdb.TYPE_CODE_ARRAY, POINTER)
    return value.string("latin-1").encode("latin-1") if is_text else int(value)


class ContainerMethods(gdb.xmethod.XMethodMatcher):
    def match(self, kind: gdb.Type, name: str) -> Any:
        if not memory_symbol(kind.objfile) or not decoder_named(kind.name or ""):
            return None
        # The macros of arguments.py pad a short name.
        name = name.rstrip()
        parameters: list[gdb.Type | None] = [None] if name in methods.WITHOUT_ARGUMENT else []
        if name in methods.WITH_ARGUMENT:
            # The program's own method wins wherever its parameter fits better.
            parameters += map(gdb.lookup_type, ("long", "int", "unsigned long", "unsigned int", "char"))
            parameters.append(gdb.lookup_type("char").pointer())
        return [ContainerMethod(name, kind.objfile, parameter) for parameter in parameters]


def keep_from_guests(matcher: Any) -> None:
    """Those of the host's libstdc++ take libc++'s containers for their own, and their errors end the expression."""
    if matcher.name.startswith("libstdc++") and "match" not in vars(matcher):
        match = matcher.match
        matcher.match = lambda kind, name: None if memory_symbol(kind.objfile) else match(kind, name)
