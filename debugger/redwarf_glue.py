"""What both debuggers know of the thunks that `src/engines/node/glue/` puts before Emscripten's JavaScript wrappers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

# Each thunk of a wrapper calls it first. On entry, this register has the index of the function that is to be called
# or, where modules are linked at run time, the address of its name.
FORWARDING, INDEX_REGISTER = "__redwarf_forwarding", "rax"
STUB_PREFIX = "stub for "
FRAMES_TO_SEARCH = 40
NAME_ROOM = 4096
BEGIN_CATCH = "__cxa_begin_catch"
# A wrapper calls it when an exception or `longjmp` has ended its call.
SET_THREW = "setThrew"

Frame = TypeVar("Frame")


class Crossing(NamedTuple):
    """The levels of a wrapper's frames: the innermost, to which the guest's function returns, and the thunk's."""

    innermost: int
    thunk: int


def is_wrapper(name: str) -> bool:
    return name.startswith(STUB_PREFIX) or bool(re.fullmatch(r"invoke_[vijfdp]+", name))


def forwarded_name(
    thunk: str, index: int, table: Callable[[], dict[int, str]], read: Callable[[int, int], bytes]
) -> str | None:
    """The symbol of the function that a wrapper is about to call."""
    if thunk.startswith(STUB_PREFIX):
        return thunk[len(STUB_PREFIX) :]
    return read(index, NAME_ROOM).partition(b"\0")[0].decode(errors="replace") if index >> 32 else table().get(index)


def nearest_crossing(
    frames: Iterable[Frame], name: Callable[[Frame], str], has_line: Callable[[Frame], bool]
) -> Crossing | None:
    """The first wrapper that lies between two functions with source. `frames` start with the innermost."""
    innermost = None
    for level, frame in zip(range(FRAMES_TO_SEARCH), frames):
        if has_line(frame):
            innermost = level + 1
        elif innermost is not None and is_wrapper(name(frame)):
            return Crossing(innermost, level)
    return None
