"""Makes the arguments of a call in C or C++ fit a guest's parameters, and notes their types for variadic functions.

GDB's own pointers have 8 bytes, so it refuses to pass a string or a function as one of the guest's. No script sees a
call's arguments, but macros do: each name that can be called becomes one, which wraps them in a function of ours.
"""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

import gdb
import redwarf_session

from .function_pointers import slot_of
from .kinds import INTEGERS, POINTER, REFERENCES
from .memory import FAILURES, memory_symbol

MOST_ARGUMENTS = 24


class Note(NamedTuple):
    name: int
    position: int
    kind: str


names: list[str] = []
# Of the arguments so far. A call among them leaves its own in between.
notes: list[Note] = []
# GDB 13 goes on using a call's result after it has given it to Python, which would free it.
latest_values: deque[gdb.Value] = deque(maxlen=MOST_ARGUMENTS**2)


def send(packet: str) -> str:
    connection: Any = gdb.selected_inferior().connection
    return str(connection.send_packet(packet), "ascii")


def language() -> str:
    return str(gdb.current_language())  # type: ignore[attr-defined]


def borrowed(data: bytes) -> int:
    """The address of a copy that the program does not notice."""
    if gdb.convenience_variable("_redwarf_has_machine"):
        raise gdb.error("this engine has no room for a literal")
    address = int(send(f"qredwarf.Room:{len(data):x}"), 16)
    gdb.selected_inferior().write_memory(address, data)
    return address


def in_memory(number: int, kind: gdb.Type) -> gdb.Value:
    """GDB does cast a pointer to a narrower one if it lies in memory: it reads that one from the same place."""
    return gdb.Value(borrowed(number.to_bytes(8, "little"))).cast(kind.pointer()).dereference()


def address_of_literal(array: gdb.Value, is_kept: bool) -> int:
    if is_kept:
        try:
            return int(array.cast(array.type.target().pointer()))
        except gdb.error as error:
            if "called from GDB" in str(error):
                raise
    size = array.type.target().sizeof
    count = array.type.sizeof // size
    return borrowed(b"".join((int(array[at]) % 256**size).to_bytes(size, "little") for at in range(count)))


def adapted(value: gdb.Value, name: str) -> gdb.Value:
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_ARRAY and kind.objfile is None and kind.target().code in INTEGERS:
        address = address_of_literal(value, not redwarf_session.READS_ONLY.fullmatch(name))
        return in_memory(address, kind.target().pointer())
    if kind.code == gdb.TYPE_CODE_FUNC:
        value = value.address or value
        kind = value.type
    if kind.code != POINTER or kind.sizeof < 8:
        return value
    is_function = kind.target().strip_typedefs().code == gdb.TYPE_CODE_FUNC and int(value) >> 32
    return in_memory(slot_of(int(value)) if is_function else int(value), value.type)


def kind_of(value: gdb.Value) -> str:
    """One of `ArgumentKind` in src/debug/calls/gdb-call.ts. GDB's own `long` is the host's."""
    kind = value.type.strip_typedefs().unqualified()
    if kind.code in (POINTER, gdb.TYPE_CODE_ARRAY) or kind.name in ("long", "unsigned long"):
        return "word"
    if kind.code == gdb.TYPE_CODE_FLT:
        return "double" if kind.sizeof <= 8 else "long double" if kind.objfile else "other"
    return "other" if kind.code not in INTEGERS or kind.sizeof > 8 else "int" if kind.sizeof <= 4 else "long long"


class IsEvaluating(gdb.Function):
    """Used by redwarf. Where GDB only wants an expression's type, it takes this for 0 without asking."""

    def invoke(self, *_arguments: gdb.Value) -> int:
        return int(gdb.selected_inferior().pid != 0)


class Argument(gdb.Function):
    """Used by redwarf, around each argument of a call."""

    # Whether no call has been made since.
    is_latest = False

    def invoke(self, *arguments: gdb.Value) -> gdb.Value:
        name, position, value = arguments
        latest_values.append(value)
        try:
            value = adapted(value, names[int(name)])
        except FAILURES as reason:
            raise gdb.GdbError(str(reason)) from None
        plain = value.referenced_value() if value.type.strip_typedefs().code in REFERENCES else value
        notes[:] = [*notes[-MOST_ARGUMENTS**2 :], Note(int(name), int(position), kind_of(plain))]
        Argument.is_latest = True
        return value


def kinds_for(symbol: str) -> list[str] | None:
    """Those of a call's arguments, unless it has not come through a macro."""
    if not Argument.is_latest:
        return None
    Argument.is_latest = False
    name, last, _ = notes[-1]
    own = [index for index, note in enumerate(notes) if note.name == name][-last - 1 :]
    kinds = [notes[index].kind for index in own]
    if names[name] in symbol:
        del notes[own[0] :]
    return kinds


def wrapping(position: int, name: int | str) -> str:
    """Of `__VA_ARGS__`, which may be empty. GDB drops any parentheses inside `__VA_OPT__`."""
    return f"__redwarf_pick_{position}(({name}, __VA_ARGS__), __VA_OPT__(__redwarf_{position},) __redwarf_none, 0)"


def define_macros(_event: object = None) -> None:
    added = sorted(set(redwarf_session.ask("names")) - set(names))
    # In quotes, GDB does not expand the name again. With fewer than three characters, it would take it for one.
    lines = (
        f"macro define {name}(...) '{name:3}'({wrapping(0, index)})" for index, name in enumerate(added, len(names))
    )
    gdb.execute("\n".join(lines))
    names.extend(added)


def on_objfile(event: gdb.NewObjFileEvent) -> None:
    if not event.new_objfile.is_file and memory_symbol(event.new_objfile):
        define_macros()


def install() -> None:
    IsEvaluating("_redwarf_is_evaluating")
    Argument("_redwarf_argument")
    if not gdb.convenience_variable("_redwarf_may_call"):
        return
    for position in range(MOST_ARGUMENTS):
        own = f"($_redwarf_is_evaluating() ? $_redwarf_argument(name, {position}, (first)) : (first))"
        rest = wrapping(position + 1, "name") if position + 1 < MOST_ARGUMENTS else "__VA_ARGS__"
        gdb.execute(f"macro define __redwarf_{position}(name, first, ...) {own} __VA_OPT__(,) {rest}")
        gdb.execute(f"macro define __redwarf_pick_{position}(list, macro, ...) macro list")
    gdb.execute("macro define __redwarf_none(...)")
    gdb.events.new_objfile.connect(on_objfile)
    if gdb.convenience_variable("_redwarf_is_batch"):
        define_macros()
    else:
        gdb.post_event(define_macros)
