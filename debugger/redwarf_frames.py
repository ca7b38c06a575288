"""Folds an engine's frames in a backtrace, and names the JavaScript functions among them. It knows no debugger."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Callable, NamedTuple

# What we, or an engine, call code that is not the program's.
ENGINE_NAME = re.compile(r"^(host::|JavaScript$|wasm-to-js$|___lldb_unnamed|$)|trampoline")
RUNS_JAVASCRIPT = re.compile(r"^JavaScript$|Builtins_")
NAMES_SHOWN = 4

Read = Callable[[int, int], bytes]


class Frame(NamedTuple):
    level: int
    name: str
    has_line: bool
    in_library: bool
    frame_pointer: Callable[[], int]

    @property
    def folds(self) -> bool:
        """The innermost frame stays, because it says where the thread is."""
        return self.level > 0 and not self.has_line and bool(self.in_library or ENGINE_NAME.search(self.name))


def engine_runs(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    runs = (list(run) for folds, run in itertools.groupby(frames, lambda frame: frame.folds) if folds)
    return (run for run in runs if len(run) > 1)


class Heap:
    """V8's objects, with 8-byte pointers. Fields move between versions, so each is known by what it holds."""

    FIRST_NON_STRING_TYPE, NOT_SEQUENTIAL, ONE_BYTE = 0x80, 7, 8
    # With this many variables, a scope keeps their names in a table of its own.
    MANY_LOCALS = 75

    def __init__(self, read: Read) -> None:
        self.read = read

    def number(self, address: int, size: int = 8) -> int:
        return int.from_bytes(self.read(address, size), "little")

    def slot(self, tagged: int, index: int) -> int:
        return self.number(tagged - 1 + 8 * index)

    def type_of(self, tagged: int) -> int | None:
        return self.number(self.slot(tagged, 0) + 11, 2) if tagged & 3 == 1 else None

    def text(self, tagged: int) -> str | None:
        kind = self.type_of(tagged)
        if kind is None or kind >= self.FIRST_NON_STRING_TYPE:
            return None
        length = min(self.number(tagged + 11, 4), 80)
        if kind & self.NOT_SEQUENTIAL or not length:
            return ""
        size, encoding = (1, "latin1") if kind & self.ONE_BYTE else (2, "utf-16le")
        return self.read(tagged + 15, size * length).decode(encoding, "replace")

    def scope_name(self, scope: int) -> str:
        """After some integers, a ScopeInfo has its variables, and then the function's own and inferred names."""
        count = self.slot(scope, 3) >> 32
        start = next(index for index in range(4, 9) if self.slot(scope, index) & 1)
        start += count + (count if count < self.MANY_LOCALS else 1)
        for value in (self.slot(scope, index) for index in range(start, start + 4)):
            name = self.text(value)
            if name or (name is None and value & 1):
                return name or ""
        return ""

    def function_name(self, frame_pointer: int) -> str:
        context, function = self.number(frame_pointer - 8), self.number(frame_pointer - 16)
        # Any other kind of frame has an integer in the context's place.
        if not context & function & 1:
            return ""
        scope_type = self.type_of(self.slot(context, 2))
        # A JSFunction has its SharedFunctionInfo just before its context.
        fourth = self.slot(function, 4)
        is_context = not self.slot(fourth, 1) & 1 and self.type_of(self.slot(fourth, 2)) == scope_type
        shared = self.slot(function, 3) if is_context else fourth
        for value in (self.slot(shared, 2), self.slot(shared, 3)):
            name = self.scope_name(value) if self.type_of(value) == scope_type else self.text(value)
            if name is not None:
                return name
        return ""


def javascript_names(run: list[Frame], read: Read) -> Iterator[str]:
    for frame in run:
        try:
            name = Heap(read).function_name(frame.frame_pointer()) if RUNS_JAVASCRIPT.search(frame.name) else ""
        # GDB's errors are RuntimeErrors.
        except (RuntimeError, OverflowError, StopIteration):
            continue
        # The function through which JavaScript calls an export is named after its index.
        if name and name.isprintable() and not name.isdigit():
            yield name


def summary(run: list[Frame], read: Read) -> str:
    names = list(itertools.islice(javascript_names(run, read), NAMES_SHOWN + 1))
    shown = ", ".join(names[:NAMES_SHOWN] + ["..."] * (len(names) > NAMES_SHOWN))
    return f"{len(run)} frames of the engine" + (f" (JavaScript: {shown})" if names else "")
