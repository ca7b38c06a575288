"""Takes `step`, `next` and `finish` through Emscripten's JavaScript wrappers, and to the handler of an exception.

GDB runs over code that has no lines, and stops where it returns to some. So each command gets breakpoints of its own
on the far side, which last until the next stop.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Callable
from typing import Any

import gdb
import redwarf_glue
from redwarf_glue import BEGIN_CATCH

from . import results
from .commands import quietly
from .memory import memory_symbol
from .pointers import function_names
from .results import await_result, stack_pointer
from .traps import inner_frames

# A symbol, or a C++ function with its parameters. GDB would evaluate what starts with a star.
FUNCTION_NAME = re.compile(r"[\w$.][\w$.:<>(),*&~ ]*")


def has_line(frame: gdb.Frame) -> bool:
    place = frame.find_sal()
    function = frame.function()
    return bool(place.line or (function and function.line))


def frame_address(frame: gdb.Frame | None) -> int:
    caller = frame and frame.older()
    return stack_pointer(caller) if caller else 0


def address_of_function(symbol: gdb.Symbol) -> int:
    return int(symbol.value().address or 0)


def show_frame() -> None:
    """As at the end of a step into another function."""
    gdb.write(re.sub(r"^#0 +", "", quietly("frame")))


def is_at_start_of_line() -> bool:
    frame = gdb.newest_frame()
    return frame.find_sal().pc == frame.pc() and gdb.find_pc_line(frame.pc() - 1).line != frame.find_sal().line


class Point(gdb.Breakpoint):
    """`decide` says whether to stop. `then` runs after the stop, when the program may be resumed."""

    def __init__(self, decide: Callable[[gdb.Frame], object], then: Callable[[], None] | None, **location: Any) -> None:
        super().__init__(internal=True, **location)
        self.silent, self.thread = True, gdb.selected_thread().global_num
        self.decide, self.then = decide, then

    def stop(self) -> bool:
        return bool(self.decide(gdb.newest_frame()))


class Result(gdb.FinishBreakpoint):
    """Keeps the value with which a function returns to a wrapper."""

    value: gdb.Value | None = None

    def stop(self) -> bool:
        self.value = self.return_value
        return False


class Stepping(gdb.Command):
    """Used by redwarf, before `step`, `next` and `finish`."""

    def __init__(self) -> None:
        super().__init__("maintenance redwarf-stepping", gdb.COMMAND_MAINTENANCE)
        self.points: list[gdb.Breakpoint] = []
        self.command = ""
        for command in ("step", "next", "finish"):
            gdb.execute(f"define hook-{command}\nmaintenance redwarf-stepping {command}\nend")
        # Its part in a stop comes first, since ours may resume the program.
        results.install()
        gdb.events.stop.connect(self.on_stop)
        gdb.events.exited.connect(self.clear)

    def invoke(self, command: str, _from_tty: bool) -> None:
        self.clear()
        self.command = command
        with contextlib.suppress(gdb.error):
            images = [objfile for objfile in gdb.objfiles() if not objfile.is_file]
            thunks = [symbol for image in images if (symbol := image.lookup_global_symbol(redwarf_glue.FORWARDING))]
            # `finish` counts from the selected frame, and the others from the innermost.
            start = gdb.selected_frame() if command == "finish" else gdb.newest_frame()
            if command == "finish":
                await_result(start)
            if any(memory_symbol(image) and image.lookup_global_symbol(BEGIN_CATCH) for image in images):
                self.await_handler(start.older() if command == "finish" else start)
            for symbol in thunks if command == "step" else ():
                self.points.append(Point(self.await_callee, None, spec=f"*{address_of_function(symbol)}"))
            if thunks:
                self.await_return(start)

    def await_frame(self, frame: gdb.Frame, then: Callable[[], None]) -> None:
        # V8's functions pop their stack arguments, so the pointer may come back higher.
        sp = stack_pointer(frame)
        self.points.append(Point(lambda now: stack_pointer(now) >= sp, then, spec=f"*{frame.pc()}"))

    def await_callee(self, frame: gdb.Frame) -> None:
        thunk: Any = frame.older()
        caller = thunk.older()
        if not has_line(caller):
            return
        index = int(frame.read_register(redwarf_glue.INDEX_REGISTER))
        name = redwarf_glue.forwarded_name(
            thunk.name(),
            index,
            lambda: function_names(caller.function().symtab.objfile),
            lambda address, size: bytes(gdb.selected_inferior().read_memory(address, size)),
        )
        with contextlib.suppress(gdb.error):
            places = gdb.decode_line(name)[1] if name and FUNCTION_NAME.fullmatch(name) else None
            if any(place.line for place in places or ()):
                self.points.append(Point(has_line, show_frame, function=name, qualified=True))

    def await_handler(self, frame: gdb.Frame | None) -> None:
        """Wasm's own exceptions leave a call without returning from it."""
        innermost = frame_address(frame)

        def on_catch(begin: gdb.Frame) -> None:
            handler: Any = begin.older()
            if frame_address(handler) >= innermost:
                self.await_frame(handler, self.end_line)

        self.points.append(Point(on_catch, None, function=BEGIN_CATCH, qualified=True))

    def await_return(self, start: gdb.Frame) -> None:
        frames = list(itertools.islice(inner_frames(), start.level(), start.level() + redwarf_glue.FRAMES_TO_SEARCH))
        crossing = redwarf_glue.nearest_crossing(frames, lambda frame: frame.name() or "", has_line)
        if not crossing:
            return
        caller: Any = frames[crossing.thunk].older()
        if self.command == "finish" and crossing.innermost == 1:
            if not await_result(start, ends_there=False):
                self.points.append(Result(start, internal=True))
            frames[crossing.thunk].select()
            return
        # The wrapper also returns there when an exception or `longjmp` comes through.
        self.await_frame(caller, self.end_line)
        if self.command != "finish":
            self.await_frame(frames[crossing.innermost], lambda: self.leave_wrapper(caller))

    def leave_wrapper(self, caller: gdb.Frame) -> None:
        self.await_frame(caller, self.end_line)
        gdb.execute("continue")

    def end_line(self) -> None:
        """A step that returns goes on to the caller's next line."""
        if self.command == "finish" or is_at_start_of_line():
            show_frame()
            return
        # GDB will show only the line, since that step starts in this function.
        gdb.write(re.sub(r"(?s)^#0 +(?:0x\w+ in )?(.*?):\d+\n.*", r"\1\n", quietly("frame")))
        gdb.execute(self.command)

    def clear(self, _event: object = None) -> None:
        while self.points:
            point = self.points.pop()
            if point.is_valid():
                point.delete()

    def on_stop(self, event: gdb.StopEvent) -> None:
        hit = getattr(event, "breakpoints", [])
        follow_ups = [point.then for point in hit if isinstance(point, Point) and point.then]
        values = [point.value for point in self.points if isinstance(point, Result) and point.value is not None]
        is_users = any(point.is_valid() and point.visible for point in hit)
        self.clear()
        if is_users:
            return
        for value in values:
            gdb.write(f"Value returned is ${gdb.add_history(value)} = {value.format_string()}\n")
        if follow_ups:
            follow_ups[0]()
