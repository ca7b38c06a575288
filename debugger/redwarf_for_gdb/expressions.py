"""Puts a rewriter in front of `print` and `set variable`, for the operands whose size GDB takes from the host."""

from __future__ import annotations

import codecs
import itertools
import re
import struct
from typing import Any

import gdb

from .arguments import borrowed, language
from .commands import quietly
from .function_pointers import with_pointers
from .memory import memory_symbol
from .trait_objects import with_concrete_values

# Options and a format, before the expression of `print`.
OPTIONS = re.compile(r"(?:-.*?--\s+)?(?:/\w*\s+)?")
# Rust's literals of characters and bytes, and its plain strings.
RUST_LITERAL = re.compile(r"""'(?:\\.|[^'\\])'|\w#*"(?:\\.|[^"\\])*"|"(?P<text>(?:\\.|[^"\\])*)\"""")
UNICODE_ESCAPE = re.compile(rb"\\(?:u\{(\w+)\}|.)")

serials = itertools.count()


def rust_string(found: re.Match[str]) -> str:
    """A variable that holds the literal as the guest's `&str`. GDB would fail to put its own pointer into one."""
    kind = gdb.lookup_type("&str", gdb.selected_frame().block())
    if found["text"] is None or not memory_symbol(kind.objfile) or kind.sizeof != 8:
        return found[0]
    escaped = UNICODE_ESCAPE.sub(lambda it: chr(int(it[1], 16)).encode() if it[1] else it[0], found["text"].encode())
    text = codecs.decode(escaped, "unicode_escape").encode("latin-1")
    name = f"_redwarf_text_{next(serials)}"
    gdb.set_convenience_variable(name, gdb.Value(struct.pack("<II", borrowed(text + b"\0"), len(text)), kind))
    return f"${name}"


def rewritten(expression: str) -> str:
    if "*" in expression and gdb.selected_thread() and language() == "rust":
        expression = with_concrete_values(expression)
    if '"' in expression and gdb.selected_thread() and language() == "rust":
        return RUST_LITERAL.sub(rust_string, expression)
    return with_pointers(expression)


def help_of(command: str) -> str:
    return quietly(f"help {command}").split("\n", 1)[1]


class Print(gdb.Command):
    def __init__(self) -> None:
        self.__doc__ = help_of("print")
        super().__init__("print", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, arguments: str, from_tty: bool) -> None:
        """`call` is the same command, but for `void`."""
        options: Any = OPTIONS.match(arguments)
        count = gdb.history_count()
        try:
            gdb.execute(f"call {options[0]}{rewritten(arguments[options.end() :])}", from_tty)
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None
        if gdb.history_count() == count:
            gdb.write(f"${gdb.add_history(gdb.parse_and_eval('$_redwarf_void'))} = void\n")


class SetVariable(gdb.Command):
    def __init__(self) -> None:
        self.__doc__ = help_of("set variable")
        super().__init__("set variable", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, arguments: str, _from_tty: bool) -> None:
        try:
            gdb.parse_and_eval(rewritten(arguments))
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None


def install() -> None:
    Print()
    SetVariable()
