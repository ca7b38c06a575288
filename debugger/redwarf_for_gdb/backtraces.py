"""A `backtrace` that gives each run of the engine's frames one line.

A frame filter would change how GDB prints the program's own frames.
"""

import contextlib
import itertools
import re
from collections.abc import Iterator

import gdb
import redwarf_frames

from .commands import quietly
from .traps import inner_frames

FOLDED_FORMS = re.compile(r"(?P<full>-?full\b)?\s*(?P<count>[1-9]\d*)?")
CACHE_LINE = 4096


def described(frames: list[gdb.Frame]) -> Iterator[redwarf_frames.Frame]:
    for level, frame in enumerate(frames):
        if frame.find_sal().symtab is None:
            in_library = gdb.solib_name(frame.pc()) is not None
            pointer = lambda frame=frame: int(frame.read_register("rbp"))  # noqa: E731
            yield redwarf_frames.Frame(level, frame.name() or "", False, in_library, pointer)
        else:
            yield redwarf_frames.Frame(level, "", True, False, int)


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


@contextlib.contextmanager
def cached_memory() -> Iterator[None]:
    """Saves several packets for each argument. It cannot stay on, as GDB would read JIT images by the line too."""
    if not gdb.convenience_variable("_redwarf_has_one_memory") or "Using user-defined" in quietly("info mem"):
        yield
        return
    line_size = gdb.parameter("dcache line-size")
    try:
        quietly(f"set dcache line-size {CACHE_LINE}")
        quietly("mem 0 0 rw cache")
        yield
    finally:
        quietly("mem auto")
        quietly(f"set dcache line-size {line_size}")


def print_frames(first: int, end: int, is_full: bool) -> None:
    if first == end:
        return
    if first == 0:
        gdb.execute(f"info stack {'full' if is_full else ''} {end}")
    else:
        gdb.execute(f"frame apply level {first}-{end - 1} {'info locals' if is_full else 'echo'}")


class Backtrace(gdb.Command):
    """Print the stack's frames, with one line for each run of the engine's.
    Usage: backtrace [full] [COUNT]
    With any other argument it prints every frame, as "info stack" does."""

    def __init__(self) -> None:
        super().__init__("backtrace", gdb.COMMAND_STACK)

    def invoke(self, arguments: str, from_tty: bool) -> None:
        try:
            with cached_memory():
                self.print(arguments, from_tty)
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None

    def print(self, arguments: str, from_tty: bool) -> None:
        form = FOLDED_FORMS.fullmatch(arguments)
        count = int(form["count"]) if form and form["count"] else None
        frames = list(itertools.islice(inner_frames(), count)) if form and gdb.selected_thread() else []
        runs = list(redwarf_frames.engine_runs(described(frames)))
        if not form or not runs:
            gdb.execute(f"info stack {arguments}", from_tty)
            return
        printed = 0
        for run in runs:
            print_frames(printed, run[0].level, bool(form["full"]))
            gdb.write(f"#{run[0].level}..{run[-1].level}  {redwarf_frames.summary(run, read)}\n")
            printed = run[-1].level + 1
        print_frames(printed, len(frames), bool(form["full"]))
        reason = frames[-1].unwind_stop_reason()
        if reason > gdb.FRAME_UNWIND_OUTERMOST:
            gdb.write(f"Backtrace stopped: {gdb.frame_stop_reason_string(reason)}\n")
        elif from_tty and frames[-1].older():
            gdb.write("(More stack frames follow...)\n")


def install() -> None:
    if gdb.convenience_variable("_redwarf_folds_frames"):
        Backtrace()
